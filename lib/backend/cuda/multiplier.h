#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>

#include "backend/cuda/check.h"
#include "backend/gpu/runtime.h"

namespace iclab::cuda {

// Matrix products on one stream, by cuBLASLt. Streams cannot share a workspace.
class Multiplier {
 public:
  static constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;  // as advised for an H100

  Multiplier(cublasLtHandle_t handle, cudaStream_t stream, void* workspace)
      : handle_(handle), stream_(stream), workspace_(workspace) {}

  bool multiply(const gpu::Gemm& g) {
    constexpr std::size_t kMostPlans = 4096;  // ragged batches keep bringing new shapes
    if (plans_.size() > kMostPlans) plans_.clear();
    const Key key = key_of(g);
    if (!plans_.contains(key)) plans_.emplace(key, plan_for(g));
    const Plan& plan = plans_.at(key);
    if (!plan.algorithm) return false;

    if (g.bias != nullptr) set(plan, CUBLASLT_MATMUL_DESC_BIAS_POINTER, g.bias);
    const auto run = [&](auto alpha) {  // the two factors have the type of the matrices
      const decltype(alpha) beta = g.c != nullptr ? 1 : 0;
      return cublasLtMatmul(handle_, plan.operation.get(), &alpha, g.a.data, plan.a.get(), g.b.data,
                            plan.b.get(), &beta, addend_of(g), plan.d.get(), g.d, plan.d.get(),
                            &*plan.algorithm, workspace_, kWorkspaceBytes, stream_);
    };
    const cublasStatus_t status = g.precision == Precision::f32 ? run(1.0F) : run(1.0);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
    return status == CUBLAS_STATUS_SUCCESS;
  }

 private:
  template <class Handle>
  using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;
  using Key = std::array<Index, 16>;
  struct Plan {
    Owned<cublasLtMatmulDesc_t> operation;
    Owned<cublasLtMatrixLayout_t> a, b, d;
    std::optional<cublasLtMatmulAlgo_t> algorithm{};
  };

  static const void* addend_of(const gpu::Gemm& g) { return g.c != nullptr ? g.c : g.d; }

  // The heuristic assumes 256 bytes unless it is told. Capped, so that the algorithm, and with it
  // the rounding, does not depend on where an allocation happens to lie.
  static std::uint32_t alignment_of(const void* address) {
    const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(address) | 16;
    return static_cast<std::uint32_t>(bits & -bits);
  }

  static Key key_of(const gpu::Gemm& g) {
    return {g.m,
            g.n,
            g.k,
            g.a.leading,
            g.b.leading,
            g.d_leading,
            g.a.is_transposed,
            g.b.is_transposed,
            g.precision == Precision::f32,
            g.may_use_tf32,
            g.bias != nullptr,
            addend_of(g) == g.d,
            alignment_of(g.a.data),
            alignment_of(g.b.data),
            alignment_of(addend_of(g)),
            alignment_of(g.d)};
  }

  template <class Value>
  static void set(const Plan& plan, cublasLtMatmulDescAttributes_t name, Value value) {
    check(cublasLtMatmulDescSetAttribute(plan.operation.get(), name, &value, sizeof value));
  }

  // Of a factor [rows, cols], as it is stored.
  static Owned<cublasLtMatrixLayout_t> layout_of(const gpu::Gemm::Factor& x, Index rows, Index cols,
                                                 cudaDataType type) {
    if (x.is_transposed) std::swap(rows, cols);
    cublasLtMatrixLayout_t layout = nullptr;
    check(cublasLtMatrixLayoutCreate(&layout, type, rows, cols, x.leading));
    return {layout, cublasLtMatrixLayoutDestroy};
  }

  Plan plan_for(const gpu::Gemm& g) const {
    const bool is_single = g.precision == Precision::f32;
    const cudaDataType type = is_single ? CUDA_R_32F : CUDA_R_64F;
    const auto single = g.may_use_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    cublasLtMatmulDesc_t operation = nullptr;
    check(cublasLtMatmulDescCreate(&operation, is_single ? single : CUBLAS_COMPUTE_64F, type));
    Plan plan{.operation = {operation, cublasLtMatmulDescDestroy},
              .a = layout_of(g.a, g.m, g.k, type),
              .b = layout_of(g.b, g.k, g.n, type),
              .d = layout_of({g.d, g.d_leading, false}, g.m, g.n, type)};
    set<std::int32_t>(plan, CUBLASLT_MATMUL_DESC_TRANSA,
                      g.a.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::int32_t>(plan, CUBLASLT_MATMUL_DESC_TRANSB,
                      g.b.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (g.bias != nullptr) {
      set<std::uint32_t>(plan, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
      // The heuristic reads only this address's alignment, and the plan must suit any bias.
      set(plan, CUBLASLT_MATMUL_DESC_BIAS_POINTER, reinterpret_cast<std::uintptr_t>(g.bias) | 16);
    }
    plan.algorithm = algorithm_for(plan, g);
    return plan;
  }

  // The heuristic's first choice and never a timed one, so that every run sums in the same order.
  std::optional<cublasLtMatmulAlgo_t> algorithm_for(const Plan& plan, const gpu::Gemm& g) const {
    cublasLtMatmulPreference_t wishes = nullptr;
    check(cublasLtMatmulPreferenceCreate(&wishes));
    const Owned<cublasLtMatmulPreference_t> owner(wishes, cublasLtMatmulPreferenceDestroy);
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(wishes, name, &value, sizeof value));
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{kWorkspaceBytes});
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(g.a.data));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(g.b.data));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(addend_of(g)));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(g.d));
    cublasLtMatmulHeuristicResult_t choice{};
    int choices = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle_, plan.operation.get(), plan.a.get(), plan.b.get(),
                                       plan.d.get(), plan.d.get(), wishes, 1, &choice, &choices);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED && status != CUBLAS_STATUS_INVALID_VALUE)
      check(status);
    if (status != CUBLAS_STATUS_SUCCESS || choices == 0 || choice.state != CUBLAS_STATUS_SUCCESS)
      return std::nullopt;
    return choice.algo;
  }

  cublasLtHandle_t handle_;
  cudaStream_t stream_;
  void* workspace_;
  std::map<Key, Plan> plans_;
};

}  // namespace iclab::cuda
