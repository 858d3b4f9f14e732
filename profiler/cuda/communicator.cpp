#include "profiler/cuda/communicator.h"

#include <cstdlib>
#include <cstring>
#include <set>

#ifdef FUSESCOPE_HAS_NCCL
#include <nccl.h>
#endif

#include "engine/support/error.h"
#include "profiler/cuda/status.h"
#include "profiler/device/watch.h"

namespace fusescope {
namespace {

class LoneRank final : public Communicator {
 public:
  void queue(std::span<const CollectiveCall> calls, cudaStream_t stream) override {
    for (const CollectiveCall& call : calls) {
      for (const ByteCopy& copy : lone_rank_copies(call)) {
        check(cudaMemcpyAsync(copy.to, copy.from, copy.bytes, cudaMemcpyDeviceToDevice, stream),
              "cudaMemcpyAsync");
      }
    }
  }
};

#ifdef FUSESCOPE_HAS_NCCL

void check_nccl(ncclResult_t status, std::string_view call) {
  if (status == ncclSuccess) return;
  throw DeviceError(fmt::format("{}: {}. {}", call, ncclGetErrorString(status), ncclGetLastError(nullptr)));
}

ncclDataType_t nccl_type(DType dtype) {
  switch (dtype) {
    case DType::Bool:
    case DType::U8: return ncclUint8;
    case DType::I8: return ncclInt8;
    case DType::U32: return ncclUint32;
    case DType::I32: return ncclInt32;
    case DType::U64: return ncclUint64;
    case DType::I64: return ncclInt64;
    case DType::F16: return ncclFloat16;
    case DType::BF16: return ncclBfloat16;
    case DType::F32: return ncclFloat32;
    case DType::F64: return ncclFloat64;
    default: throw InternalError(fmt::format("NCCL has no {}", name_of(dtype)));
  }
}

ncclRedOp_t operation(Reduction reduction) {
  switch (reduction) {
    case Reduction::Mean: return ncclAvg;
    case Reduction::Prod: return ncclProd;
    case Reduction::Max: return ncclMax;
    case Reduction::Min: return ncclMin;
    case Reduction::Sum: break;
  }
  return ncclSum;
}

/// NCCL refuses two ranks on one GPU of one host. Told that they are on different hosts, it joins them by
/// sockets.
void allow_shared_gpus(Peers& peers, const std::string& gpu_id) {
  const std::vector<std::string> ids = peers.exchange(gpu_id);
  if (std::set(ids.begin(), ids.end()).size() == ids.size()) return;
  setenv("NCCL_HOSTID", fmt::format("fusescope-rank-{}", peers.rank()).c_str(), 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_NET", "Socket", 1);
}

class Nccl final : public Communicator {
 public:
  Nccl(Peers& peers, const std::string& gpu_id) {
    allow_shared_gpus(peers, gpu_id);
    ncclUniqueId id{};
    if (peers.rank() == 0) check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
    std::memcpy(id.internal, peers.exchange(std::string(id.internal, sizeof id.internal))[0].data(),
                sizeof id.internal);

    const Watch watch("connecting the ranks through NCCL");
    ncclComm_t raw = nullptr;
    check_nccl(ncclCommInitRank(&raw, peers.rank_count(), id, peers.rank()), "ncclCommInitRank");
    ranks_.reset(raw);
  }

  void queue(std::span<const CollectiveCall> calls, cudaStream_t stream) override {
    const Watch watch("starting a collective");  // the first of each kind connects to the other ranks
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    for (const CollectiveCall& call : calls) check_nccl(add(call, stream), name_of(call.op));
    check_nccl(ncclGroupEnd(), "ncclGroupEnd");
  }

 private:
  ncclResult_t add(const CollectiveCall& call, cudaStream_t stream) {
    if (call.op == Op::AllGather)
      return ncclAllGather(call.from, call.to, call.from_bytes, ncclUint8, ranks_.get(), stream);
    const auto reduce = call.op == Op::AllReduce ? ncclAllReduce : ncclReduceScatter;
    return reduce(call.from, call.to, call.to_bytes / size_of(call.dtype), nccl_type(call.dtype),
                  operation(call.reduction), ranks_.get(), stream);
  }

  Owned<ncclComm_t, ncclCommAbort> ranks_;  // ncclCommDestroy would wait for ranks that may be gone
};

#endif

}  // namespace

std::unique_ptr<Communicator> connect_ranks(Peers& peers, [[maybe_unused]] const std::string& gpu_id) {
  if (peers.rank_count() == 1) return std::make_unique<LoneRank>();
#ifdef FUSESCOPE_HAS_NCCL
  return std::make_unique<Nccl>(peers, gpu_id);
#else
  throw DeviceError("several ranks on GPUs need NCCL, and Fusescope was built without it");
#endif
}

}  // namespace fusescope
