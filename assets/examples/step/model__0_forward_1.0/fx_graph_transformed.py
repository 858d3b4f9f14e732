class GraphModule(torch.nn.Module):
    def forward(self, primals_1: "i64[8, 2048]", primals_2: "bf16[16384, 1024]", primals_3: "bf16[1024]", primals_4: "bf16[1536, 1024]", primals_5: "bf16[1024, 1024]", primals_6: "bf16[1024]", primals_7: "bf16[4096, 1024]", primals_8: "bf16[1024, 4096]", primals_9: "bf16[1024]", primals_10: "bf16[1536, 1024]", primals_11: "bf16[1024, 1024]", primals_12: "bf16[1024]", primals_13: "bf16[4096, 1024]", primals_14: "bf16[1024, 4096]", primals_15: "bf16[16384, 1024]", primals_16: "i64[8, 2048]"):
        # File: train.py:60 in forward, code: position = torch.arange(LENGTH, device=tokens.device)
        iota: "i64[2048]" = torch.ops.prims.iota.default(2048, start = 0, step = 1, dtype = torch.int64, device = device(type='cuda', index=0), requires_grad = False)

        # File: train.py:61 in forward, code: mask = position <= position[:, None]
        unsqueeze: "i64[2048, 1]" = torch.ops.aten.unsqueeze.default(iota, 1)
        le: "b8[2048, 2048]" = torch.ops.aten.le.Tensor(iota, unsqueeze);  iota = unsqueeze = None

        # File: train.py:62 in forward, code: x = self.embedding(tokens)
        embedding: "bf16[8, 2048, 1024]" = torch.ops.aten.embedding.default(primals_2, primals_1);  primals_2 = None

        # File: train.py:21 in forward, code: return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * self.weight
        pow_1: "bf16[8, 2048, 1024]" = torch.ops.aten.pow.Tensor_Scalar(embedding, 2)
        mean: "bf16[8, 2048, 1]" = torch.ops.aten.mean.dim(pow_1, [-1], True);  pow_1 = None
        add: "bf16[8, 2048, 1]" = torch.ops.aten.add.Tensor(mean, 1e-06);  mean = None
        rsqrt: "bf16[8, 2048, 1]" = torch.ops.aten.rsqrt.default(add);  add = None
        mul: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(embedding, rsqrt)
        mul_1: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul, primals_3);  mul = None

        # File: train.py:31 in forward, code: heads = self.qkv(x).unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2)
        permute: "bf16[1024, 1536]" = torch.ops.aten.permute.default(primals_4, [1, 0])
        view: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(mul_1, [16384, 1024]);  mul_1 = None
        mm: "bf16[16384, 1536]" = torch.ops.aten.mm.default(view, permute);  permute = None
        view_1: "bf16[8, 2048, 1536]" = torch.ops.aten.reshape.default(mm, [8, 2048, 1536]);  mm = None
        view_2: "bf16[8, 2048, 24, 64]" = torch.ops.aten.reshape.default(view_1, [8, 2048, 24, 64]);  view_1 = None
        permute_1: "bf16[8, 24, 2048, 64]" = torch.ops.aten.permute.default(view_2, [0, 2, 1, 3]);  view_2 = None

        # File: train.py:32 in forward, code: q, k, v = heads.split([HEADS, KV_HEADS, KV_HEADS], dim=1)
        split_with_sizes = torch.ops.aten.split_with_sizes.default(permute_1, [16, 4, 4], 1);  permute_1 = None
        getitem: "bf16[8, 16, 2048, 64]" = split_with_sizes[0]
        getitem_1: "bf16[8, 4, 2048, 64]" = split_with_sizes[1]
        getitem_2: "bf16[8, 4, 2048, 64]" = split_with_sizes[2];  split_with_sizes = None

        # File: train.py:33 in <genexpr>, code: k, v = (each.repeat_interleave(HEADS // KV_HEADS, dim=1) for each in (k, v))
        unsqueeze_1: "bf16[8, 4, 1, 2048, 64]" = torch.ops.aten.unsqueeze.default(getitem_1, 2);  getitem_1 = None
        expand: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.expand.default(unsqueeze_1, [8, 4, 4, 2048, 64]);  unsqueeze_1 = None
        clone: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.clone.default(expand, memory_format = torch.contiguous_format);  expand = None
        view_3: "bf16[8, 16, 2048, 64]" = torch.ops.aten.reshape.default(clone, [8, 16, 2048, 64]);  clone = None
        unsqueeze_2: "bf16[8, 4, 1, 2048, 64]" = torch.ops.aten.unsqueeze.default(getitem_2, 2);  getitem_2 = None
        expand_1: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.expand.default(unsqueeze_2, [8, 4, 4, 2048, 64]);  unsqueeze_2 = None
        clone_1: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.clone.default(expand_1, memory_format = torch.contiguous_format);  expand_1 = None
        view_4: "bf16[8, 16, 2048, 64]" = torch.ops.aten.reshape.default(clone_1, [8, 16, 2048, 64]);  clone_1 = None

        # File: train.py:34 in forward, code: mixed = F.scaled_dot_product_attention(q, k, v, attn_mask=mask)
        full_default: "bf16[]" = torch.ops.aten.full.default([], -65536.0, dtype = torch.bfloat16, layout = torch.strided, device = device(type='cuda', index=0), pin_memory = False)
        full_default_1: "bf16[]" = torch.ops.aten.full.default([], 0.0, dtype = torch.bfloat16, layout = torch.strided, device = device(type='cuda', index=0), pin_memory = False)
        where: "bf16[2048, 2048]" = torch.ops.aten.where.self(le, full_default_1, full_default);  le = full_default_1 = full_default = None
        _scaled_dot_product_cudnn_attention = torch.ops.aten._scaled_dot_product_cudnn_attention.default(getitem, view_3, view_4, where, True)
        getitem_3: "bf16[8, 16, 2048, 64]" = _scaled_dot_product_cudnn_attention[0]
        getitem_4: "f32[8, 16, 2048, 1]" = _scaled_dot_product_cudnn_attention[1]
        getitem_9: "i64[]" = _scaled_dot_product_cudnn_attention[6]
        getitem_10: "i64[]" = _scaled_dot_product_cudnn_attention[7];  _scaled_dot_product_cudnn_attention = None

        # File: train.py:35 in forward, code: return self.out(mixed.transpose(1, 2).flatten(2))
        permute_2: "bf16[8, 2048, 16, 64]" = torch.ops.aten.permute.default(getitem_3, [0, 2, 1, 3])
        view_5: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(permute_2, [8, 2048, 1024]);  permute_2 = None
        permute_3: "bf16[1024, 1024]" = torch.ops.aten.permute.default(primals_5, [1, 0])
        view_6: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(view_5, [16384, 1024]);  view_5 = None
        mm_1: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_6, permute_3);  view_6 = permute_3 = None
        view_7: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_1, [8, 2048, 1024])

        # File: train.py:47 in forward, code: x = x + self.attention(self.attention_norm(x), mask)
        add_1: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(embedding, view_7);  view_7 = None

        # File: train.py:21 in forward, code: return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * self.weight
        pow_2: "bf16[8, 2048, 1024]" = torch.ops.aten.pow.Tensor_Scalar(add_1, 2)
        mean_1: "bf16[8, 2048, 1]" = torch.ops.aten.mean.dim(pow_2, [-1], True);  pow_2 = None
        add_2: "bf16[8, 2048, 1]" = torch.ops.aten.add.Tensor(mean_1, 1e-06);  mean_1 = None
        rsqrt_1: "bf16[8, 2048, 1]" = torch.ops.aten.rsqrt.default(add_2);  add_2 = None
        mul_2: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(add_1, rsqrt_1)
        mul_3: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_2, primals_6);  mul_2 = None

        # File: train.py:48 in forward, code: hidden = F.gelu(self.up(self.mlp_norm(x)))
        permute_4: "bf16[1024, 4096]" = torch.ops.aten.permute.default(primals_7, [1, 0])
        view_8: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(mul_3, [16384, 1024]);  mul_3 = None
        mm_2: "bf16[16384, 4096]" = torch.ops.aten.mm.default(view_8, permute_4);  permute_4 = None
        view_9: "bf16[8, 2048, 4096]" = torch.ops.aten.reshape.default(mm_2, [8, 2048, 4096])
        convert_element_type_6: "f32[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(view_9, torch.float32);  view_9 = None
        mul_4: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_6, 0.5)
        mul_5: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_6, 0.7071067811865476);  convert_element_type_6 = None
        erf: "f32[8, 2048, 4096]" = torch.ops.aten.erf.default(mul_5);  mul_5 = None
        add_3: "f32[8, 2048, 4096]" = torch.ops.aten.add.Tensor(erf, 1);  erf = None
        mul_6: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(mul_4, add_3);  mul_4 = add_3 = None
        convert_element_type_7: "bf16[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(mul_6, torch.bfloat16);  mul_6 = None

        # File: train.py:49 in forward, code: return x + self.down(hidden)
        permute_5: "bf16[4096, 1024]" = torch.ops.aten.permute.default(primals_8, [1, 0])
        view_10: "bf16[16384, 4096]" = torch.ops.aten.reshape.default(convert_element_type_7, [16384, 4096]);  convert_element_type_7 = None
        mm_3: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_10, permute_5);  permute_5 = None
        view_11: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_3, [8, 2048, 1024]);  mm_3 = None
        add_4: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_1, view_11);  add_1 = view_11 = None

        # File: train.py:21 in forward, code: return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * self.weight
        pow_3: "bf16[8, 2048, 1024]" = torch.ops.aten.pow.Tensor_Scalar(add_4, 2)
        mean_2: "bf16[8, 2048, 1]" = torch.ops.aten.mean.dim(pow_3, [-1], True);  pow_3 = None
        add_5: "bf16[8, 2048, 1]" = torch.ops.aten.add.Tensor(mean_2, 1e-06);  mean_2 = None
        rsqrt_2: "bf16[8, 2048, 1]" = torch.ops.aten.rsqrt.default(add_5);  add_5 = None
        mul_7: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(add_4, rsqrt_2)
        mul_8: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_7, primals_9);  mul_7 = None

        # File: train.py:31 in forward, code: heads = self.qkv(x).unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2)
        permute_6: "bf16[1024, 1536]" = torch.ops.aten.permute.default(primals_10, [1, 0])
        view_12: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(mul_8, [16384, 1024]);  mul_8 = None
        mm_4: "bf16[16384, 1536]" = torch.ops.aten.mm.default(view_12, permute_6);  permute_6 = None
        view_13: "bf16[8, 2048, 1536]" = torch.ops.aten.reshape.default(mm_4, [8, 2048, 1536]);  mm_4 = None
        view_14: "bf16[8, 2048, 24, 64]" = torch.ops.aten.reshape.default(view_13, [8, 2048, 24, 64]);  view_13 = None
        permute_7: "bf16[8, 24, 2048, 64]" = torch.ops.aten.permute.default(view_14, [0, 2, 1, 3]);  view_14 = None

        # File: train.py:32 in forward, code: q, k, v = heads.split([HEADS, KV_HEADS, KV_HEADS], dim=1)
        split_with_sizes_1 = torch.ops.aten.split_with_sizes.default(permute_7, [16, 4, 4], 1);  permute_7 = None
        getitem_12: "bf16[8, 16, 2048, 64]" = split_with_sizes_1[0]
        getitem_13: "bf16[8, 4, 2048, 64]" = split_with_sizes_1[1]
        getitem_14: "bf16[8, 4, 2048, 64]" = split_with_sizes_1[2];  split_with_sizes_1 = None

        # File: train.py:33 in <genexpr>, code: k, v = (each.repeat_interleave(HEADS // KV_HEADS, dim=1) for each in (k, v))
        unsqueeze_3: "bf16[8, 4, 1, 2048, 64]" = torch.ops.aten.unsqueeze.default(getitem_13, 2);  getitem_13 = None
        expand_2: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.expand.default(unsqueeze_3, [8, 4, 4, 2048, 64]);  unsqueeze_3 = None
        clone_2: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.clone.default(expand_2, memory_format = torch.contiguous_format);  expand_2 = None
        view_15: "bf16[8, 16, 2048, 64]" = torch.ops.aten.reshape.default(clone_2, [8, 16, 2048, 64]);  clone_2 = None
        unsqueeze_4: "bf16[8, 4, 1, 2048, 64]" = torch.ops.aten.unsqueeze.default(getitem_14, 2);  getitem_14 = None
        expand_3: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.expand.default(unsqueeze_4, [8, 4, 4, 2048, 64]);  unsqueeze_4 = None
        clone_3: "bf16[8, 4, 4, 2048, 64]" = torch.ops.aten.clone.default(expand_3, memory_format = torch.contiguous_format);  expand_3 = None
        view_16: "bf16[8, 16, 2048, 64]" = torch.ops.aten.reshape.default(clone_3, [8, 16, 2048, 64]);  clone_3 = None

        # File: train.py:34 in forward, code: mixed = F.scaled_dot_product_attention(q, k, v, attn_mask=mask)
        _scaled_dot_product_cudnn_attention_1 = torch.ops.aten._scaled_dot_product_cudnn_attention.default(getitem_12, view_15, view_16, where, True)
        getitem_15: "bf16[8, 16, 2048, 64]" = _scaled_dot_product_cudnn_attention_1[0]
        getitem_16: "f32[8, 16, 2048, 1]" = _scaled_dot_product_cudnn_attention_1[1]
        getitem_21: "i64[]" = _scaled_dot_product_cudnn_attention_1[6]
        getitem_22: "i64[]" = _scaled_dot_product_cudnn_attention_1[7];  _scaled_dot_product_cudnn_attention_1 = None

        # File: train.py:35 in forward, code: return self.out(mixed.transpose(1, 2).flatten(2))
        permute_8: "bf16[8, 2048, 16, 64]" = torch.ops.aten.permute.default(getitem_15, [0, 2, 1, 3])
        view_17: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(permute_8, [8, 2048, 1024]);  permute_8 = None
        permute_9: "bf16[1024, 1024]" = torch.ops.aten.permute.default(primals_11, [1, 0])
        view_18: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(view_17, [16384, 1024]);  view_17 = None
        mm_5: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_18, permute_9);  view_18 = permute_9 = None
        view_19: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_5, [8, 2048, 1024]);  mm_5 = None

        # File: train.py:47 in forward, code: x = x + self.attention(self.attention_norm(x), mask)
        add_6: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_4, view_19);  view_19 = None

        # File: train.py:21 in forward, code: return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * self.weight
        pow_4: "bf16[8, 2048, 1024]" = torch.ops.aten.pow.Tensor_Scalar(add_6, 2)
        mean_3: "bf16[8, 2048, 1]" = torch.ops.aten.mean.dim(pow_4, [-1], True);  pow_4 = None
        add_7: "bf16[8, 2048, 1]" = torch.ops.aten.add.Tensor(mean_3, 1e-06);  mean_3 = None
        rsqrt_3: "bf16[8, 2048, 1]" = torch.ops.aten.rsqrt.default(add_7);  add_7 = None
        mul_9: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(add_6, rsqrt_3)
        mul_10: "bf16[8, 2048, 1024]" = torch.ops.aten.mul.Tensor(mul_9, primals_12);  mul_9 = None

        # File: train.py:48 in forward, code: hidden = F.gelu(self.up(self.mlp_norm(x)))
        permute_10: "bf16[1024, 4096]" = torch.ops.aten.permute.default(primals_13, [1, 0])
        view_20: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(mul_10, [16384, 1024]);  mul_10 = None
        mm_6: "bf16[16384, 4096]" = torch.ops.aten.mm.default(view_20, permute_10);  permute_10 = None
        view_21: "bf16[8, 2048, 4096]" = torch.ops.aten.reshape.default(mm_6, [8, 2048, 4096])
        convert_element_type_16: "f32[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(view_21, torch.float32);  view_21 = None
        mul_11: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_16, 0.5)
        mul_12: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(convert_element_type_16, 0.7071067811865476);  convert_element_type_16 = None
        erf_1: "f32[8, 2048, 4096]" = torch.ops.aten.erf.default(mul_12);  mul_12 = None
        add_8: "f32[8, 2048, 4096]" = torch.ops.aten.add.Tensor(erf_1, 1);  erf_1 = None
        mul_13: "f32[8, 2048, 4096]" = torch.ops.aten.mul.Tensor(mul_11, add_8);  mul_11 = add_8 = None
        convert_element_type_17: "bf16[8, 2048, 4096]" = torch.ops.prims.convert_element_type.default(mul_13, torch.bfloat16);  mul_13 = None

        # File: train.py:49 in forward, code: return x + self.down(hidden)
        permute_11: "bf16[4096, 1024]" = torch.ops.aten.permute.default(primals_14, [1, 0])
        view_22: "bf16[16384, 4096]" = torch.ops.aten.reshape.default(convert_element_type_17, [16384, 4096]);  convert_element_type_17 = None
        mm_7: "bf16[16384, 1024]" = torch.ops.aten.mm.default(view_22, permute_11);  permute_11 = None
        view_23: "bf16[8, 2048, 1024]" = torch.ops.aten.reshape.default(mm_7, [8, 2048, 1024]);  mm_7 = None
        add_9: "bf16[8, 2048, 1024]" = torch.ops.aten.add.Tensor(add_6, view_23);  view_23 = None

        # File: train.py:65 in forward, code: logits = self.head(x)
        permute_12: "bf16[1024, 16384]" = torch.ops.aten.permute.default(primals_15, [1, 0])
        view_24: "bf16[16384, 1024]" = torch.ops.aten.reshape.default(add_9, [16384, 1024]);  add_9 = None
        mm_8: "bf16[16384, 16384]" = torch.ops.aten.mm.default(view_24, permute_12);  permute_12 = None

        # File: train.py:66 in forward, code: return F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())
        convert_element_type_22: "f32[16384, 16384]" = torch.ops.prims.convert_element_type.default(mm_8, torch.float32)
        view_27: "i64[16384]" = torch.ops.aten.reshape.default(primals_16, [16384])

        # No stacktrace found for following nodes
        prepare_softmax_online_default = torch.ops.prims.prepare_softmax_online.default(convert_element_type_22, 1)
        getitem_23: "f32[16384, 1]" = prepare_softmax_online_default[0]
        getitem_24: "f32[16384, 1]" = prepare_softmax_online_default[1];  prepare_softmax_online_default = None
        sub_tensor: "f32[16384, 16384]" = torch.ops.aten.sub.Tensor(convert_element_type_22, getitem_23);  convert_element_type_22 = None
        exp_default: "f32[16384, 16384]" = torch.ops.aten.exp.default(sub_tensor);  exp_default = None

        # File: train.py:66 in forward, code: return F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())
        log: "f32[16384, 1]" = torch.ops.aten.log.default(getitem_24);  getitem_24 = None
        sub_1: "f32[16384, 16384]" = torch.ops.aten.sub.Tensor(sub_tensor, log);  sub_tensor = None
        ne: "b8[16384]" = torch.ops.aten.ne.Scalar(view_27, -100)
        full_default_4: "i64[]" = torch.ops.aten.full.default([], 0, dtype = torch.int64, layout = torch.strided, device = device(type='cuda', index=0), pin_memory = False)
        where_2: "i64[16384]" = torch.ops.aten.where.self(ne, view_27, full_default_4);  view_27 = full_default_4 = None
        unsqueeze_5: "i64[16384, 1]" = torch.ops.aten.unsqueeze.default(where_2, 1);  where_2 = None
        gather: "f32[16384, 1]" = torch.ops.aten.gather.default(sub_1, 1, unsqueeze_5);  sub_1 = unsqueeze_5 = None
        squeeze: "f32[16384]" = torch.ops.aten.squeeze.dim(gather, 1);  gather = None
        neg: "f32[16384]" = torch.ops.aten.neg.default(squeeze);  squeeze = None
        full_default_5: "f32[]" = torch.ops.aten.full.default([], 0.0, dtype = torch.float32, layout = torch.strided, device = device(type='cuda', index=0), pin_memory = False)
        where_3: "f32[16384]" = torch.ops.aten.where.self(ne, neg, full_default_5);  neg = full_default_5 = None
        sum_2: "i64[]" = torch.ops.aten.sum.default(ne);  ne = None
        convert_element_type_23: "f32[]" = torch.ops.prims.convert_element_type.default(sum_2, torch.float32);  sum_2 = None
        sum_3: "f32[]" = torch.ops.aten.sum.default(where_3);  where_3 = None
        div: "f32[]" = torch.ops.aten.div.Tensor(sum_3, convert_element_type_23);  sum_3 = None
        return (div, primals_1, primals_3, primals_4, primals_5, primals_6, primals_7, primals_8, primals_9, primals_10, primals_11, primals_12, primals_13, primals_14, primals_15, primals_16, embedding, rsqrt, view, getitem, view_3, view_4, where, getitem_3, getitem_4, getitem_9, getitem_10, mm_1, rsqrt_1, view_8, mm_2, view_10, add_4, rsqrt_2, view_12, getitem_12, view_15, view_16, getitem_15, getitem_16, getitem_21, getitem_22, add_6, rsqrt_3, view_20, mm_6, view_22, view_24, mm_8, getitem_23, log, convert_element_type_23)
