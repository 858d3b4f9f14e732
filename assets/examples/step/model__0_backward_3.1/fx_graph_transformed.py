class GraphModule(torch.nn.Module):
    def forward(self, primals_1: "i64[8, 2048]", primals_3: "bf16[1024]", primals_4: "bf16[1536, 1024]", primals_5: "bf16[1024, 1024]", primals_6: "bf16[1024]", primals_7: "bf16[4096, 1024]", primals_8: "bf16[1024, 4096]", primals_9: "bf16[1024]", primals_10: "bf16[1536, 1024]", primals_11: "bf16[1024, 1024]", primals_12: "bf16[1024]", primals_13: "bf16[4096, 1024]", primals_14: "bf16[1024, 4096]", primals_15: "bf16[16384, 1024]", primals_16: "i64[8, 2048]", embedding: "bf16[8, 2048, 1024]", rsqrt: "bf16[8, 2048, 1]", view: "bf16[16384, 1024]", getitem: "bf16[8, 16, 2048, 64]", view_3: "bf16[8, 16, 2048, 64]", view_4: "bf16[8, 16, 2048, 64]", where: "bf16[2048, 2048]", getitem_3: "bf16[8, 16, 2048, 64]", getitem_4: "f32[8, 16, 2048, 1]", getitem_9: "i64[]", getitem_10: "i64[]", mm_1: "bf16[16384, 1024]", rsqrt_1: "bf16[8, 2048, 1]", view_8: "bf16[16384, 1024]", mm_2: "bf16[16384, 4096]", view_10: "bf16[16384, 4096]", add_4: "bf16[8, 2048, 1024]", rsqrt_2: "bf16[8, 2048, 1]", view_12: "bf16[16384, 1024]", getitem_12: "bf16[8, 16, 2048, 64]", view_15: "bf16[8, 16, 2048, 64]", view_16: "bf16[8, 16, 2048, 64]", getitem_15: "bf16[8, 16, 2048, 64]", getitem_16: "f32[8, 16, 2048, 1]", getitem_21: "i64[]", getitem_22: "i64[]", add_6: "bf16[8, 2048, 1024]", rsqrt_3: "bf16[8, 2048, 1]", view_20: "bf16[16384, 1024]", mm_6: "bf16[16384, 4096]", view_22: "bf16[16384, 4096]", view_24: "bf16[16384, 1024]", mm_8: "bf16[16384, 16384]", amax: "f32[16384, 1]", log: "f32[16384, 1]", convert_element_type_23: "f32[]", tangents_1: "f32[]"):
        # File: train.py:66 in forward, code: return F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())
        div_1: "f32[]" = torch.ops.aten.div.Tensor(tangents_1, convert_element_type_23);  tangents_1 = convert_element_type_23 = None
        view_27: "i64[16384]" = torch.ops.aten.reshape.default(primals_16, [16384]);  primals_16 = None
        unsqueeze_6: "i64[16384, 1]" = torch.ops.aten.unsqueeze.default(view_27, 1);  view_27 = None
        ne_3: "b8[16384, 1]" = torch.ops.aten.ne.Scalar(unsqueeze_6, -100)
        full_default_4: "i64[]" = torch.ops.aten.full.default([], 0, dtype = torch.int64, layout = torch.strided, device = device(type='cuda', index=0), pin_memory = False)
        where_4: "i64[16384, 1]" = torch.ops.aten.where.self(ne_3, unsqueeze_6, full_default_4);  unsqueeze_6 = full_default_4 = None

        # No stacktrace found for following nodes
        iota_default: "i64[16384]" = torch.ops.prims.iota.default(16384, start = 0, step = 1, dtype = torch.int64, device = device(type='cuda', index=0), requires_grad = False)
        view_default: "i64[1, 16384]" = torch.ops.aten.reshape.default(iota_default, [1, 16384]);  iota_default = None
        expand_default: "i64[16384, 16384]" = torch.ops.aten.expand.default(where_4, [16384, 16384]);  where_4 = None
        eq_tensor: "b8[16384, 16384]" = torch.ops.aten.eq.Tensor(expand_default, view_default);  expand_default = view_default = None
        scalar_tensor_default: "f32[]" = torch.ops.aten.scalar_tensor.default(0, dtype = torch.float32, layout = torch.strided, device = device(type='cuda', index=0))
        scalar_tensor_default_1: "f32[]" = torch.ops.aten.scalar_tensor.default(-1.0, dtype = torch.float32, layout = torch.strided, device = device(type='cuda', index=0))
        where_self: "f32[16384, 16384]" = torch.ops.aten.where.self(eq_tensor, scalar_tensor_default_1, scalar_tensor_default);  eq_tensor = scalar_tensor_default_1 = scalar_tensor_default = None

        # File: train.py:66 in forward, code: return F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())
        full_default_5: "f32[]" = torch.ops.aten.full.default([], 0.0, dtype = torch.float32, layout = torch.strided, device = device(type='cuda', index=0), pin_memory = False)
        where_5: "f32[16384, 1]" = torch.ops.aten.where.self(ne_3, div_1, full_default_5);  ne_3 = div_1 = None
        mul_14: "f32[16384, 16384]" = torch.ops.aten.mul.Tensor(where_self, where_5);  where_self = where_5 = None
        convert_element_type_22: "f32[16384, 16384]" = torch.ops.prims.convert_element_type.default(mm_8, torch.float32);  mm_8 = None
        sub: "f32[16384, 16384]" = torch.ops.aten.sub.Tensor(convert_element_type_22, amax);  convert_element_type_22 = amax = None
        sub_1: "f32[16384, 16384]" = torch.ops.aten.sub.Tensor(sub, log);  sub = log = None
        exp_1: "f32[16384, 16384]" = torch.ops.aten.exp.default(sub_1);  sub_1 = None
        sum_4: "f32[16384, 1]" = torch.ops.aten.sum.dim_IntList(mul_14, [1], True)
        mul_15: "f32[16384, 16384]" = torch.ops.aten.mul.Tensor(exp_1, sum_4);  exp_1 = sum_4 = None
        sub_2: "f32[16384, 16384]" = torch.ops.aten.sub.Tensor(mul_14, mul_15);  mul_14 = mul_15 = None
        convert_element_type_24: "bf16[16384, 16384]" = torch.ops.prims.convert_element_type.default(sub_2, torch.bfloat16);  sub_2 = None

        # File: train.py:65 in forward, code: logits = self.head(x)
        permute_13: "bf16[16384, 16384]" = torch.ops.aten.permute.default(convert_element_type_24, [1, 0])
        mm_9: "bf16[16384, 1024]" = torch.ops.aten.mm.default(permute_13, view_24);  permute_13 = view_24 = None
        permute_12: "bf16[1024, 16384]" = torch.ops.aten.permute.default(primals_15, [1, 0]);  primals_15 = None
        permute_15: "bf16[16384, 1024]" = torch.ops.aten.permute.default(permute_12, [1, 0]);  permute_12 = None
        mm_10: "bf16[16384, 1024]" = torch.ops.aten.mm.default(convert_element_type_24, permute_15);  convert_element_type_24 = permute_15 = None
        view_30: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_10, [8, 2048, 1024]);  mm_10 = None

        # File: train.py:49 in forward, code: return x + self.down(hidden)
        view_31: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(view_30, [16384, 1024])
        permute_17: "bf16[1024, 16384]" = torch.ops.aten.permute.default(view_31, [1, 0])
        mm_11: "bf16[1024, 4096]" = torch.ops.aten.mm.default(permute_17, view_22);  permute_17 = view_22 = None
        permute_11: "bf16[4096, 1024]" = torch.ops.aten.permute.default(primals_14, [1, 0]);  primals_14 = None
        permute_19: "bf16[1024, 4096]" = torch.ops.aten.permute.default(permute_11, [1, 0]);  permute_11 = None
        mm_12: "bf16[16384, 4096]" = torch.ops.aten.mm.default(view_31, permute_19);  view_31 = permute_19 = None
        view_32: "bf16[8, 2048, 4096]" = torch.ops.aten.reshape.default(mm_12, [8, 2048, 4096]);  mm_12 = None

        # File: train.py:48 in forward, code: hidden = F.gelu(self.up(self.mlp_norm(x)))
        convert_element_type_33: "f32[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(view_32, torch.float32);  view_32 = None
        view_21: "bf16[8, 2048, 4096]" = torch.ops.aten.reshape.default(mm_6, [8, 2048, 4096]);  mm_6 = None
        convert_element_type_16: "f32[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(view_21, torch.float32);  view_21 = None
        mul_12: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_16, 0.7071067811865476)
        erf_1: "f32[8, 2048, 4096]" = torch.ops.aten.erf.default(mul_12);  mul_12 = None
        add_8: "f32[8, 2048, 4096]" = torch.ops.aten.add.Tensor(erf_1, 1);  erf_1 = None
        mul_17: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(add_8, 0.5);  add_8 = None
        mul_18: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_16, convert_element_type_16)
        mul_19: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(mul_18, -0.5);  mul_18 = None
        exp_2: "f32[8, 2048, 4096]" = torch.ops.aten.exp.default(mul_19);  mul_19 = None
        mul_20: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(exp_2, 0.3989422804014327);  exp_2 = None
        mul_21: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_16, mul_20);  convert_element_type_16 = mul_20 = None
        add_11: "f32[8, 2048, 4096]" = torch.ops.aten.add.Tensor(mul_17, mul_21);  mul_17 = mul_21 = None
        mul_22: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_33, add_11);  convert_element_type_33 = add_11 = None
        convert_element_type_35: "bf16[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(mul_22, torch.bfloat16);  mul_22 = None
        view_33: "bf16[16384, 4096]" = torch.ops.aten.reshape.default(convert_element_type_35, [16384, 4096]);  convert_element_type_35 = None
        permute_21: "bf16[4096, 16384]" = torch.ops.aten.permute.default(view_33, [1, 0])
        mm_13: "bf16[4096, 1024]" = torch.ops.aten.mm.default(permute_21, view_20);  permute_21 = view_20 = None
        permute_10: "bf16[1024, 4096]" = torch.ops.aten.permute.default(primals_13, [1, 0]);  primals_13 = None
        permute_23: "bf16[4096, 1024]" = torch.ops.aten.permute.default(permute_10, [1, 0]);  permute_10 = None
        mm_14: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_33, permute_23);  view_33 = permute_23 = None
        view_34: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_14, [8, 2048, 1024]);  mm_14 = None

        # File: train.py:21 in forward, code: return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * self.weight
        mul_9: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(add_6, rsqrt_3)
        mul_23: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(view_34, mul_9);  mul_9 = None
        mul_24: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(view_34, primals_12);  view_34 = primals_12 = None
        sum_5: "bf16[1, 1, 1024]" = torch.ops.aten.sum.dim_IntList(mul_23, [0, 1], True);  mul_23 = None
        view_35: "bf16[1024]" = torch.ops.aten.reshape.default(sum_5, [1024]);  sum_5 = None
        mul_25: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_24, add_6)
        mul_26: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_24, rsqrt_3);  mul_24 = None
        sum_6: "bf16[8, 2048, 1]" = torch.ops.aten.sum.dim_IntList(mul_25, [2], True);  mul_25 = None
        add_12: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(view_30, mul_26);  view_30 = mul_26 = None
        pow_5: "bf16[8, 2048, 1]" = torch.ops.aten.pow.Tensor_Scalar(rsqrt_3, 3);  rsqrt_3 = None
        mul_27: "bf16[8, 2048, 1]" = torch.ops.aten.mul.Scalar(sum_6, -0.5);  sum_6 = None
        mul_28: "bf16[8, 2048, 1]" = torch.ops.aten.mul.Tensor(mul_27, pow_5);  mul_27 = pow_5 = None
        expand_4: "bf16[8, 2048, 1024]" = torch.ops.aten.expand.default(mul_28, [8, 2048, 1024]);  mul_28 = None
        div_2: "bf16[8, 2048, 1024]" = torch.ops.aten.div.Scalar(expand_4, 1024);  expand_4 = None
        pow_6: "bf16[8, 2048, 1024]" = torch.ops.aten.pow.Tensor_Scalar(add_6, 1.0);  add_6 = None
        mul_29: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Scalar(pow_6, 2.0);  pow_6 = None
        mul_30: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(div_2, mul_29);  div_2 = mul_29 = None
        add_13: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_12, mul_30);  add_12 = mul_30 = None

        # File: train.py:35 in forward, code: return self.out(mixed.transpose(1, 2).flatten(2))
        view_36: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(add_13, [16384, 1024])
        permute_25: "bf16[1024, 16384]" = torch.ops.aten.permute.default(view_36, [1, 0])
        permute_8: "bf16[8, 2048, 16, 64]" = torch.ops.aten.permute.default(getitem_15, [0, 2, 1, 3])
        view_17: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(permute_8, [8, 2048, 1024]);  permute_8 = None
        view_18: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(view_17, [16384, 1024]);  view_17 = None
        mm_15: "bf16[1024, 1024]" = torch.ops.aten.mm.default(permute_25, view_18);  permute_25 = view_18 = None
        permute_9: "bf16[1024, 1024]" = torch.ops.aten.permute.default(primals_11, [1, 0]);  primals_11 = None
        permute_27: "bf16[1024, 1024]" = torch.ops.aten.permute.default(permute_9, [1, 0]);  permute_9 = None
        mm_16: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_36, permute_27);  view_36 = permute_27 = None
        view_37: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_16, [8, 2048, 1024]);  mm_16 = None
        view_38: "bf16[8, 2048, 16, 64]" = torch.ops.aten.reshape.default(view_37, [8, 2048, 16, 64]);  view_37 = None
        permute_29: "bf16[8, 16, 2048, 64]" = torch.ops.aten.permute.default(view_38, [0, 2, 1, 3]);  view_38 = None

        # File: train.py:34 in forward, code: mixed = F.scaled_dot_product_attention(q, k, v, attn_mask=mask)
        _scaled_dot_product_cudnn_attention_backward = torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default(permute_29, getitem_12, view_15, view_16, getitem_15, getitem_16, getitem_21, getitem_22, where, None, None, 2048, 2048, 0.0, False);  permute_29 = getitem_12 = view_15 = view_16 = getitem_15 = getitem_16 = getitem_21 = getitem_22 = None
        getitem_24: "bf16[8, 16, 2048, 64]" = _scaled_dot_product_cudnn_attention_backward[0]
        getitem_25: "bf16[8, 16, 2048, 64]" = _scaled_dot_product_cudnn_attention_backward[1]
        getitem_26: "bf16[8, 16, 2048, 64]" = _scaled_dot_product_cudnn_attention_backward[2];  _scaled_dot_product_cudnn_attention_backward = None

        # File: train.py:33 in <genexpr>, code: k, v = (each.repeat_interleave(HEADS // KV_HEADS, dim=1) for each in (k, v))
        view_39: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.reshape.default(getitem_26, [8, 4, 4, 2048, 64]);  getitem_26 = None
        sum_7: "bf16[8, 4, 1, 2048, 64]" = torch.ops.aten.sum.dim_IntList(view_39, [2], True);  view_39 = None
        squeeze_1: "bf16[8, 4, 2048, 64]" = torch.ops.aten.squeeze.dim(sum_7, 2);  sum_7 = None
        view_40: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.reshape.default(getitem_25, [8, 4, 4, 2048, 64]);  getitem_25 = None
        sum_8: "bf16[8, 4, 1, 2048, 64]" = torch.ops.aten.sum.dim_IntList(view_40, [2], True);  view_40 = None
        squeeze_2: "bf16[8, 4, 2048, 64]" = torch.ops.aten.squeeze.dim(sum_8, 2);  sum_8 = None

        # File: train.py:32 in forward, code: q, k, v = heads.split([HEADS, KV_HEADS, KV_HEADS], dim=1)
        cat: "bf16[8, 24, 2048, 64]" = torch.ops.aten.cat.default([getitem_24, squeeze_2, squeeze_1], 1);  getitem_24 = squeeze_2 = squeeze_1 = None

        # File: train.py:31 in forward, code: heads = self.qkv(x).unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2)
        permute_30: "bf16[8, 2048, 24, 64]" = torch.ops.aten.permute.default(cat, [0, 2, 1, 3]);  cat = None
        clone_4: "bf16[8, 2048, 24, 64]" = torch.ops.aten.clone.default(permute_30, memory_format = torch.contiguous_format);  permute_30 = None
        view_41: "bf16[8, 2048, 1536]" = torch.ops.aten.reshape.default(clone_4, [8, 2048, 1536]);  clone_4 = None
        view_42: "bf16[16384, 1536]" = torch.ops.aten.reshape.default(view_41, [16384, 1536]);  view_41 = None
        permute_31: "bf16[1536, 16384]" = torch.ops.aten.permute.default(view_42, [1, 0])
        mm_17: "bf16[1536, 1024]" = torch.ops.aten.mm.default(permute_31, view_12);  permute_31 = view_12 = None
        permute_6: "bf16[1024, 1536]" = torch.ops.aten.permute.default(primals_10, [1, 0]);  primals_10 = None
        permute_33: "bf16[1536, 1024]" = torch.ops.aten.permute.default(permute_6, [1, 0]);  permute_6 = None
        mm_18: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_42, permute_33);  view_42 = permute_33 = None
        view_43: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_18, [8, 2048, 1024]);  mm_18 = None

        # File: train.py:21 in forward, code: return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * self.weight
        mul_7: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(add_4, rsqrt_2)
        mul_31: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(view_43, mul_7);  mul_7 = None
        mul_32: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(view_43, primals_9);  view_43 = primals_9 = None
        sum_9: "bf16[1, 1, 1024]" = torch.ops.aten.sum.dim_IntList(mul_31, [0, 1], True);  mul_31 = None
        view_44: "bf16[1024]" = torch.ops.aten.reshape.default(sum_9, [1024]);  sum_9 = None
        mul_33: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_32, add_4)
        mul_34: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_32, rsqrt_2);  mul_32 = None
        sum_10: "bf16[8, 2048, 1]" = torch.ops.aten.sum.dim_IntList(mul_33, [2], True);  mul_33 = None
        add_14: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_13, mul_34);  add_13 = mul_34 = None
        pow_7: "bf16[8, 2048, 1]" = torch.ops.aten.pow.Tensor_Scalar(rsqrt_2, 3);  rsqrt_2 = None
        mul_35: "bf16[8, 2048, 1]" = torch.ops.aten.mul.Scalar(sum_10, -0.5);  sum_10 = None
        mul_36: "bf16[8, 2048, 1]" = torch.ops.aten.mul.Tensor(mul_35, pow_7);  mul_35 = pow_7 = None
        expand_5: "bf16[8, 2048, 1024]" = torch.ops.aten.expand.default(mul_36, [8, 2048, 1024]);  mul_36 = None
        div_3: "bf16[8, 2048, 1024]" = torch.ops.aten.div.Scalar(expand_5, 1024);  expand_5 = None
        pow_8: "bf16[8, 2048, 1024]" = torch.ops.aten.pow.Tensor_Scalar(add_4, 1.0);  add_4 = None
        mul_37: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Scalar(pow_8, 2.0);  pow_8 = None
        mul_38: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(div_3, mul_37);  div_3 = mul_37 = None
        add_15: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_14, mul_38);  add_14 = mul_38 = None

        # File: train.py:49 in forward, code: return x + self.down(hidden)
        view_45: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(add_15, [16384, 1024])
        permute_35: "bf16[1024, 16384]" = torch.ops.aten.permute.default(view_45, [1, 0])
        mm_19: "bf16[1024, 4096]" = torch.ops.aten.mm.default(permute_35, view_10);  permute_35 = view_10 = None
        permute_5: "bf16[4096, 1024]" = torch.ops.aten.permute.default(primals_8, [1, 0]);  primals_8 = None
        permute_37: "bf16[1024, 4096]" = torch.ops.aten.permute.default(permute_5, [1, 0]);  permute_5 = None
        mm_20: "bf16[16384, 4096]" = torch.ops.aten.mm.default(view_45, permute_37);  view_45 = permute_37 = None
        view_46: "bf16[8, 2048, 4096]" = torch.ops.aten.reshape.default(mm_20, [8, 2048, 4096]);  mm_20 = None

        # File: train.py:48 in forward, code: hidden = F.gelu(self.up(self.mlp_norm(x)))
        convert_element_type_52: "f32[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(view_46, torch.float32);  view_46 = None
        view_9: "bf16[8, 2048, 4096]" = torch.ops.aten.reshape.default(mm_2, [8, 2048, 4096]);  mm_2 = None
        convert_element_type_6: "f32[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(view_9, torch.float32);  view_9 = None
        mul_5: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_6, 0.7071067811865476)
        erf: "f32[8, 2048, 4096]" = torch.ops.aten.erf.default(mul_5);  mul_5 = None
        add_3: "f32[8, 2048, 4096]" = torch.ops.aten.add.Tensor(erf, 1);  erf = None
        mul_40: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(add_3, 0.5);  add_3 = None
        mul_41: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_6, convert_element_type_6)
        mul_42: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(mul_41, -0.5);  mul_41 = None
        exp_3: "f32[8, 2048, 4096]" = torch.ops.aten.exp.default(mul_42);  mul_42 = None
        mul_43: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(exp_3, 0.3989422804014327);  exp_3 = None
        mul_44: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_6, mul_43);  convert_element_type_6 = mul_43 = None
        add_17: "f32[8, 2048, 4096]" = torch.ops.aten.add.Tensor(mul_40, mul_44);  mul_40 = mul_44 = None
        mul_45: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_52, add_17);  convert_element_type_52 = add_17 = None
        convert_element_type_54: "bf16[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(mul_45, torch.bfloat16);  mul_45 = None
        view_47: "bf16[16384, 4096]" = torch.ops.aten.reshape.default(convert_element_type_54, [16384, 4096]);  convert_element_type_54 = None
        permute_39: "bf16[4096, 16384]" = torch.ops.aten.permute.default(view_47, [1, 0])
        mm_21: "bf16[4096, 1024]" = torch.ops.aten.mm.default(permute_39, view_8);  permute_39 = view_8 = None
        permute_4: "bf16[1024, 4096]" = torch.ops.aten.permute.default(primals_7, [1, 0]);  primals_7 = None
        permute_41: "bf16[4096, 1024]" = torch.ops.aten.permute.default(permute_4, [1, 0]);  permute_4 = None
        mm_22: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_47, permute_41);  view_47 = permute_41 = None
        view_48: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_22, [8, 2048, 1024]);  mm_22 = None

        # File: train.py:35 in forward, code: return self.out(mixed.transpose(1, 2).flatten(2))
        view_7: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_1, [8, 2048, 1024]);  mm_1 = None

        # File: train.py:47 in forward, code: x = x + self.attention(self.attention_norm(x), mask)
        add_1: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(embedding, view_7);  view_7 = None

        # File: train.py:21 in forward, code: return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * self.weight
        mul_2: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(add_1, rsqrt_1)
        mul_46: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(view_48, mul_2);  mul_2 = None
        mul_47: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(view_48, primals_6);  view_48 = primals_6 = None
        sum_11: "bf16[1, 1, 1024]" = torch.ops.aten.sum.dim_IntList(mul_46, [0, 1], True);  mul_46 = None
        view_49: "bf16[1024]" = torch.ops.aten.reshape.default(sum_11, [1024]);  sum_11 = None
        mul_48: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_47, add_1)
        mul_49: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_47, rsqrt_1);  mul_47 = None
        sum_12: "bf16[8, 2048, 1]" = torch.ops.aten.sum.dim_IntList(mul_48, [2], True);  mul_48 = None
        add_18: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_15, mul_49);  add_15 = mul_49 = None
        pow_9: "bf16[8, 2048, 1]" = torch.ops.aten.pow.Tensor_Scalar(rsqrt_1, 3);  rsqrt_1 = None
        mul_50: "bf16[8, 2048, 1]" = torch.ops.aten.mul.Scalar(sum_12, -0.5);  sum_12 = None
        mul_51: "bf16[8, 2048, 1]" = torch.ops.aten.mul.Tensor(mul_50, pow_9);  mul_50 = pow_9 = None
        expand_6: "bf16[8, 2048, 1024]" = torch.ops.aten.expand.default(mul_51, [8, 2048, 1024]);  mul_51 = None
        div_4: "bf16[8, 2048, 1024]" = torch.ops.aten.div.Scalar(expand_6, 1024);  expand_6 = None
        pow_10: "bf16[8, 2048, 1024]" = torch.ops.aten.pow.Tensor_Scalar(add_1, 1.0);  add_1 = None
        mul_52: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Scalar(pow_10, 2.0);  pow_10 = None
        mul_53: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(div_4, mul_52);  div_4 = mul_52 = None
        add_19: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_18, mul_53);  add_18 = mul_53 = None

        # File: train.py:35 in forward, code: return self.out(mixed.transpose(1, 2).flatten(2))
        view_50: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(add_19, [16384, 1024])
        permute_43: "bf16[1024, 16384]" = torch.ops.aten.permute.default(view_50, [1, 0])
        permute_2: "bf16[8, 2048, 16, 64]" = torch.ops.aten.permute.default(getitem_3, [0, 2, 1, 3])
        view_5: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(permute_2, [8, 2048, 1024]);  permute_2 = None
        view_6: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(view_5, [16384, 1024]);  view_5 = None
        mm_23: "bf16[1024, 1024]" = torch.ops.aten.mm.default(permute_43, view_6);  permute_43 = view_6 = None
        permute_3: "bf16[1024, 1024]" = torch.ops.aten.permute.default(primals_5, [1, 0]);  primals_5 = None
        permute_45: "bf16[1024, 1024]" = torch.ops.aten.permute.default(permute_3, [1, 0]);  permute_3 = None
        mm_24: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_50, permute_45);  view_50 = permute_45 = None
        view_51: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_24, [8, 2048, 1024]);  mm_24 = None
        view_52: "bf16[8, 2048, 16, 64]" = torch.ops.aten.reshape.default(view_51, [8, 2048, 16, 64]);  view_51 = None
        permute_47: "bf16[8, 16, 2048, 64]" = torch.ops.aten.permute.default(view_52, [0, 2, 1, 3]);  view_52 = None

        # File: train.py:34 in forward, code: mixed = F.scaled_dot_product_attention(q, k, v, attn_mask=mask)
        _scaled_dot_product_cudnn_attention_backward_1 = torch.ops.aten._scaled_dot_product_cudnn_attention_backward.default(permute_47, getitem, view_3, view_4, getitem_3, getitem_4, getitem_9, getitem_10, where, None, None, 2048, 2048, 0.0, False);  permute_47 = getitem = view_3 = view_4 = getitem_3 = getitem_4 = getitem_9 = getitem_10 = where = None
        getitem_27: "bf16[8, 16, 2048, 64]" = _scaled_dot_product_cudnn_attention_backward_1[0]
        getitem_28: "bf16[8, 16, 2048, 64]" = _scaled_dot_product_cudnn_attention_backward_1[1]
        getitem_29: "bf16[8, 16, 2048, 64]" = _scaled_dot_product_cudnn_attention_backward_1[2];  _scaled_dot_product_cudnn_attention_backward_1 = None

        # File: train.py:33 in <genexpr>, code: k, v = (each.repeat_interleave(HEADS // KV_HEADS, dim=1) for each in (k, v))
        view_53: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.reshape.default(getitem_29, [8, 4, 4, 2048, 64]);  getitem_29 = None
        sum_13: "bf16[8, 4, 1, 2048, 64]" = torch.ops.aten.sum.dim_IntList(view_53, [2], True);  view_53 = None
        squeeze_3: "bf16[8, 4, 2048, 64]" = torch.ops.aten.squeeze.dim(sum_13, 2);  sum_13 = None
        view_54: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.reshape.default(getitem_28, [8, 4, 4, 2048, 64]);  getitem_28 = None
        sum_14: "bf16[8, 4, 1, 2048, 64]" = torch.ops.aten.sum.dim_IntList(view_54, [2], True);  view_54 = None
        squeeze_4: "bf16[8, 4, 2048, 64]" = torch.ops.aten.squeeze.dim(sum_14, 2);  sum_14 = None

        # File: train.py:32 in forward, code: q, k, v = heads.split([HEADS, KV_HEADS, KV_HEADS], dim=1)
        cat_1: "bf16[8, 24, 2048, 64]" = torch.ops.aten.cat.default([getitem_27, squeeze_4, squeeze_3], 1);  getitem_27 = squeeze_4 = squeeze_3 = None

        # File: train.py:31 in forward, code: heads = self.qkv(x).unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2)
        permute_48: "bf16[8, 2048, 24, 64]" = torch.ops.aten.permute.default(cat_1, [0, 2, 1, 3]);  cat_1 = None
        clone_5: "bf16[8, 2048, 24, 64]" = torch.ops.aten.clone.default(permute_48, memory_format = torch.contiguous_format);  permute_48 = None
        view_55: "bf16[8, 2048, 1536]" = torch.ops.aten.reshape.default(clone_5, [8, 2048, 1536]);  clone_5 = None
        view_56: "bf16[16384, 1536]" = torch.ops.aten.reshape.default(view_55, [16384, 1536]);  view_55 = None
        permute_49: "bf16[1536, 16384]" = torch.ops.aten.permute.default(view_56, [1, 0])
        mm_25: "bf16[1536, 1024]" = torch.ops.aten.mm.default(permute_49, view);  permute_49 = view = None
        permute: "bf16[1024, 1536]" = torch.ops.aten.permute.default(primals_4, [1, 0]);  primals_4 = None
        permute_51: "bf16[1536, 1024]" = torch.ops.aten.permute.default(permute, [1, 0]);  permute = None
        mm_26: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_56, permute_51);  view_56 = permute_51 = None
        view_57: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_26, [8, 2048, 1024]);  mm_26 = None

        # File: train.py:21 in forward, code: return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * self.weight
        mul: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(embedding, rsqrt)
        mul_54: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(view_57, mul);  mul = None
        mul_55: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(view_57, primals_3);  view_57 = primals_3 = None
        sum_15: "bf16[1, 1, 1024]" = torch.ops.aten.sum.dim_IntList(mul_54, [0, 1], True);  mul_54 = None
        view_58: "bf16[1024]" = torch.ops.aten.reshape.default(sum_15, [1024]);  sum_15 = None
        mul_56: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_55, embedding)
        mul_57: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_55, rsqrt);  mul_55 = None
        sum_16: "bf16[8, 2048, 1]" = torch.ops.aten.sum.dim_IntList(mul_56, [2], True);  mul_56 = None
        add_20: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_19, mul_57);  add_19 = mul_57 = None
        pow_11: "bf16[8, 2048, 1]" = torch.ops.aten.pow.Tensor_Scalar(rsqrt, 3);  rsqrt = None
        mul_58: "bf16[8, 2048, 1]" = torch.ops.aten.mul.Scalar(sum_16, -0.5);  sum_16 = None
        mul_59: "bf16[8, 2048, 1]" = torch.ops.aten.mul.Tensor(mul_58, pow_11);  mul_58 = pow_11 = None
        expand_7: "bf16[8, 2048, 1024]" = torch.ops.aten.expand.default(mul_59, [8, 2048, 1024]);  mul_59 = None
        div_5: "bf16[8, 2048, 1024]" = torch.ops.aten.div.Scalar(expand_7, 1024);  expand_7 = None
        pow_12: "bf16[8, 2048, 1024]" = torch.ops.aten.pow.Tensor_Scalar(embedding, 1.0);  embedding = None
        mul_60: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Scalar(pow_12, 2.0);  pow_12 = None
        mul_61: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(div_5, mul_60);  div_5 = mul_60 = None
        add_21: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_20, mul_61);  add_20 = mul_61 = None

        # File: train.py:62 in forward, code: x = self.embedding(tokens)
        convert_element_type_67: "f32[8, 2048, 1024]" = torch.ops.prims.convert_element_type.default(add_21, torch.float32);  add_21 = None
        eq: "b8[8, 2048]" = torch.ops.aten.eq.Scalar(primals_1, -1)
        unsqueeze_7: "b8[8, 2048, 1]" = torch.ops.aten.unsqueeze.default(eq, -1);  eq = None
        where_6: "f32[8, 2048, 1024]" = torch.ops.aten.where.self(unsqueeze_7, full_default_5, convert_element_type_67);  unsqueeze_7 = full_default_5 = convert_element_type_67 = None
        full_default_10: "f32[16384, 1024]" = torch.ops.aten.full.default([16384, 1024], 0, dtype = torch.float32, layout = torch.strided, device = device(type='cuda', index=0), pin_memory = False)
        index_put: "f32[16384, 1024]" = torch.ops.aten.index_put_.default(full_default_10, [primals_1], where_6, True);  full_default_10 = primals_1 = where_6 = None
        convert_element_type_68: "bf16[16384, 1024]" = torch.ops.prims.convert_element_type.default(index_put, torch.bfloat16);  index_put = None
        return (None, convert_element_type_68, view_58, mm_25, mm_23, view_49, mm_21, mm_19, view_44, mm_17, mm_15, view_35, mm_13, mm_11, mm_9, None)
