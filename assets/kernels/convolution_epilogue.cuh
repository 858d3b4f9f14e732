// Finishes a channels-last y in place.

extern "C" __global__ void fused_kernel(const T*, const T*, T* y, EPILOGUE_TENSORS char*) {
  const Index offset = static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (offset < kElements) y[offset] = FINISHED(Total(y[offset]), offset, offset % kChannels);
}
