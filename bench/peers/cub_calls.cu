// CUB's algorithms behind a C interface. As in CUB, a call with no scratch gives the size that it needs.
#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_scan.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>

namespace {

namespace execution = cuda::execution;
using std::int64_t;

/// The batched top-k takes only rows that fit one block.
constexpr int batched_length = 4096;
constexpr int batched_k = 32;

template <class T>
auto rows_of(T* first, int length) {
  return cuda::make_strided_iterator(cuda::make_counting_iterator(first), length);
}

struct IsPositive {
  __device__ bool operator()(float x) const { return x > 0; }
};

}  // namespace

extern "C" {

int scan(void* scratch, size_t* bytes, cudaStream_t stream, const float* x, float* y, int n) {
  return cub::DeviceScan::InclusiveSum(scratch, *bytes, x, y, n, stream);
}

int scan_by_key32(void* scratch, size_t* bytes, cudaStream_t stream, const int* keys, const float* x,
                  float* y, int n) {
  return cub::DeviceScan::InclusiveSumByKey(scratch, *bytes, keys, x, y, n, cuda::std::equal_to<>(), stream);
}

int scan_by_key64(void* scratch, size_t* bytes, cudaStream_t stream, const int64_t* keys, const float* x,
                  float* y, int n) {
  return cub::DeviceScan::InclusiveSumByKey(scratch, *bytes, keys, x, y, n, cuda::std::equal_to<>(), stream);
}

int segmented_scan(void* scratch, size_t* bytes, cudaStream_t stream, const int64_t* offsets, const float* x,
                   float* y, int segments) {
  return cub::DeviceSegmentedScan::InclusiveSegmentedSum(scratch, *bytes, x, y, offsets, offsets + 1,
                                                         segments, stream);
}

int select_positive(void* scratch, size_t* bytes, cudaStream_t stream, const float* x, float* y, int* count,
                    int n) {
  return cub::DeviceSelect::If(scratch, *bytes, x, y, count, n, IsPositive(), stream);
}

int segmented_sort(void* scratch, size_t* bytes, cudaStream_t stream, const int64_t* offsets, const float* x,
                   float* y, int n, int segments) {
  return cub::DeviceSegmentedSort::SortKeys(scratch, *bytes, x, y, n, segments, offsets, offsets + 1, stream);
}

/// The winners come in no order, which is all that CUB offers.
int top_k(void* scratch, size_t* bytes, cudaStream_t stream, const float* x, float* values, int* indices,
          int rows, int length, int k) {
  const auto positions = cuda::make_counting_iterator(0);
  if (length == batched_length && k == batched_k) {
    const auto any_order =
        execution::require(execution::determinism::not_guaranteed, execution::tie_break::unspecified,
                           execution::output_ordering::unsorted);
    return cub::DeviceBatchedTopK::MaxPairs(
        scratch, *bytes, rows_of(x, length), rows_of(values, k), cuda::make_constant_iterator(positions),
        rows_of(indices, k), cuda::args::constant<batched_length>{}, cuda::args::constant<batched_k>{},
        int64_t{rows}, cuda::std::execution::env{cuda::stream_ref{stream}, any_order});
  }
  const auto any_order =
      execution::require(execution::determinism::not_guaranteed, execution::output_ordering::unsorted);
  for (int64_t row = 0; row < rows; ++row) {
    const cudaError_t status = cub::DeviceTopK::MaxPairs(
        scratch, *bytes, x + row * length, values + row * k, positions, indices + row * k, length, k,
        cuda::std::execution::env{cuda::stream_ref{stream}, any_order});
    if (status != cudaSuccess) return status;
  }
  return cudaSuccess;
}
}
