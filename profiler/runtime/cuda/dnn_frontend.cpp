// The one source that includes cuDNN's frontend.

#include "profiler/runtime/cuda/dnn_frontend.h"

#include <cudnn.h>

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "profiler/results/device_error.h"
#include "profiler/runtime/cuda/dnn_library.h"

// The frontend's own way of loading on demand also wants a shared CUDA runtime, and fails where two are
// installed. So it is compiled as for a linked cuDNN, and its calls are led to the library that we load.
#define LOADED(function) reinterpret_cast<decltype(&(function))>(fusescope::cudnn_library().find(#function))
#define cudnnBackendCreateDescriptor LOADED(cudnnBackendCreateDescriptor)
#define cudnnBackendDestroyDescriptor LOADED(cudnnBackendDestroyDescriptor)
#define cudnnBackendExecute LOADED(cudnnBackendExecute)
#define cudnnBackendFinalize LOADED(cudnnBackendFinalize)
#define cudnnBackendGetAttribute LOADED(cudnnBackendGetAttribute)
#define cudnnBackendSetAttribute LOADED(cudnnBackendSetAttribute)
#define cudnnCreateFilterDescriptor LOADED(cudnnCreateFilterDescriptor)
#define cudnnDestroyFilterDescriptor LOADED(cudnnDestroyFilterDescriptor)
#define cudnnGetErrorString LOADED(cudnnGetErrorString)
#define cudnnGetLastErrorString LOADED(cudnnGetLastErrorString)
#define cudnnGetStream LOADED(cudnnGetStream)
#define cudnnGetVersion LOADED(cudnnGetVersion)
#define cudnnReorderFilterAndBias LOADED(cudnnReorderFilterAndBias)
#define cudnnSetFilterNdDescriptor LOADED(cudnnSetFilterNdDescriptor)
#define cudnnSetStream LOADED(cudnnSetStream)
#include <cudnn_frontend.h>

namespace fusescope {
namespace {

namespace fe = cudnn_frontend;
using Operation = DnnProblem::Operation;
using Role = DnnTensor::Role;
using Tensor = std::shared_ptr<fe::graph::Tensor_attributes>;

/// Raise it when the graphs or the choice of engine below change, so that plans on disk are built again.
constexpr int kRevision = 2;
constexpr int kMostEngines = 16;

void require(fe::error_t status) {
  if (status.is_bad()) throw DeviceError(status.get_message());
}

std::int64_t uid_of(Role role) { return static_cast<std::int64_t>(role) + 1; }

fe::DataType_t data_type(DnnTensor::Type type) {
  using enum fe::DataType_t;
  return std::array{HALF, BFLOAT16, FLOAT}.at(static_cast<std::size_t>(type));
}

class FrontendPlan final : public DnnPlan, private fe::graph::Graph {
 public:
  explicit FrontendPlan(DnnProblem problem) : problem_(std::move(problem)) {}

  /// The places, in cuDNN's order of preference, of the engines that suit the problem.
  std::vector<std::int64_t> find_candidates(cudnnHandle_t handle) {
    describe();
    require(validate());
    require(build_operation_graph(handle));
    require(create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
    deselect_numeric_notes(inexact_methods());
    deselect_workspace_greater_than(problem_.workspace_bytes);
    std::vector<std::int64_t> places;
    for (std::int64_t place = 0; place < get_execution_plan_count() && places.size() < kMostEngines;
         ++place) {
      if (plans.check_support_at_index(place).is_good()) places.push_back(place);
    }
    return places;
  }

  /// Some engines refuse only now, and the frontend adds workspace of its own.
  bool try_engine(std::int64_t place) {
    return build_plan_at_index(place).is_good() && workspace_bytes() <= problem_.workspace_bytes;
  }

  void restore(cudnnHandle_t handle, std::string_view saved) {
    require(deserialize(handle, std::vector<std::uint8_t>(saved.begin(), saved.end())));
  }

  std::int64_t workspace_bytes() const override { return get_workspace_size(); }

  std::optional<std::string> save() const override {
    try {
      std::vector<std::uint8_t> bytes;
      require(serialize(bytes));
      return std::string(bytes.begin(), bytes.end());
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }

  void enqueue(cudnnHandle_t handle, std::span<std::byte* const> tensors,
               std::byte* workspace) const override {
    std::unordered_map<std::int64_t, void*> addresses;
    for (std::size_t i = 0; i < tensors.size(); ++i) addresses[uid_of(problem_.tensors[i].role)] = tensors[i];
    require(execute(handle, addresses, workspace));
  }

 private:
  DnnTensor::Type type() const { return problem_.tensors.front().type; }

  /// Methods that are less exact than a sum in the compute type. For f32, tensor cores mean TF32.
  std::vector<fe::NumericalNote_t> inexact_methods() const {
    using enum fe::NumericalNote_t;
    std::vector notes{REDUCED_PRECISION_REDUCTION, FFT, WINOGRAD};
    if (!problem_.allows_tf32) notes.push_back(DOWN_CONVERT_INPUTS);
    if (!problem_.allows_tf32 && type() == DnnTensor::Type::F32) notes.push_back(TENSOR_CORE);
    if (problem_.is_deterministic) notes.push_back(NONDETERMINISTIC);
    return notes;
  }

  const DnnTensor* find(Role role) const {
    const auto found = std::ranges::find(problem_.tensors, role, &DnnTensor::role);
    return found != problem_.tensors.end() ? &*found : nullptr;
  }

  void lay_out(fe::graph::Tensor_attributes& attributes, Role role) const {
    const DnnTensor& given = *find(role);
    // A saved plan knows its tensors by name.
    attributes.set_uid(uid_of(role)).set_name(std::to_string(uid_of(role)));
    attributes.set_data_type(data_type(given.type)).set_alignment(given.alignment);
    attributes.set_dim(given.shape).set_stride(given.strides);
  }

  Tensor operand(Role role) {
    fe::graph::Tensor_attributes attributes;
    lay_out(attributes, role);
    return tensor(attributes);
  }

  void result(const Tensor& made, Role role) const { lay_out(made->set_output(true), role); }

  template <typename Options>
  Options attention_options() {
    Options options;
    options.set_attn_scale(problem_.scale);
    options.set_causal_mask(problem_.causal == DnnProblem::Diagonal::TopLeft);
    options.set_causal_mask_bottom_right(problem_.causal == DnnProblem::Diagonal::BottomRight);
    if (problem_.window > 0) options.set_sliding_window_length(problem_.window);
    if (find(Role::Bias) != nullptr) options.set_bias(operand(Role::Bias));
    return options;
  }

  template <typename Options>
  Options convolution_options() const {
    Options options;
    options.set_stride(problem_.stride).set_dilation(problem_.dilation);
    return options.set_pre_padding(problem_.padding_before).set_post_padding(problem_.padding_after);
  }

  void describe_attention() {
    using enum Role;
    auto options = attention_options<fe::graph::SDPA_attributes>();
    options.set_generate_stats(find(LogSumExp) != nullptr);
    const auto [out, statistics] = sdpa(operand(Queries), operand(Keys), operand(Values), options);
    result(out, Out);
    if (statistics) result(statistics, LogSumExp);
  }

  void describe_attention_backward() {
    using enum Role;
    auto options = attention_options<fe::graph::SDPA_backward_attributes>();
    options.set_deterministic_algorithm(problem_.is_deterministic);
    if (find(GradBias) != nullptr) options.set_dbias(operand(GradBias));
    const auto gradients = sdpa_backward(operand(Queries), operand(Keys), operand(Values), operand(Out),
                                         operand(GradOut), operand(LogSumExp), options);
    result(gradients[0], GradQuery);
    result(gradients[1], GradKey);
    result(gradients[2], GradValue);
  }

  void describe_convolution() {
    using enum Role;
    using namespace fe::graph;
    const auto applying = [](fe::PointwiseMode_t mode) { return Pointwise_attributes().set_mode(mode); };
    Tensor y = conv_fprop(operand(X), operand(W), convolution_options<Conv_fprop_attributes>());
    y->set_dim(find(Y)->shape).set_stride(find(Y)->strides);
    for (const Role term : {Addend, Bias}) {
      if (find(term) != nullptr) y = pointwise(y, operand(term), applying(fe::PointwiseMode_t::ADD));
    }
    result(problem_.relu ? pointwise(y, applying(fe::PointwiseMode_t::RELU_FWD)) : y, Y);
  }

  void describe() {
    using enum Role;
    using namespace fe::graph;
    set_io_data_type(data_type(type()));
    set_intermediate_data_type(fe::DataType_t::FLOAT).set_compute_data_type(fe::DataType_t::FLOAT);
    switch (problem_.operation) {
      case Operation::Attention: return describe_attention();
      case Operation::AttentionBackward: return describe_attention_backward();
      case Operation::Convolution: return describe_convolution();
      case Operation::InputGradient:
        return result(conv_dgrad(operand(Y), operand(W), convolution_options<Conv_dgrad_attributes>()), X);
      case Operation::WeightGradient:
        return result(conv_wgrad(operand(Y), operand(X), convolution_options<Conv_wgrad_attributes>()), W);
    }
  }

  DnnProblem problem_;
};

}  // namespace

DnnAnswer build_dnn_plan(cudnnContext* handle, const DnnProblem& problem) {
  const auto plan = std::make_shared<FrontendPlan>(problem);
  try {
    const std::vector<std::int64_t> places = plan->find_candidates(handle);
    const int count = static_cast<int>(places.size());
    for (int engine = problem.engine; engine >= 0 && engine < count; ++engine) {
      if (plan->try_engine(places[engine])) return {.plan = plan, .candidates = count};
    }
    return {.refusal = "cuDNN has no engine that is exact enough and fits the workspace",
            .candidates = problem.engine < 0 ? count : std::min(count, problem.engine)};
  } catch (const std::exception& error) {
    const std::string message = error.what();  // a log follows its first line
    return {.refusal = "cuDNN refuses it: " + message.substr(0, message.find('\n'))};
  }
}

std::shared_ptr<const DnnPlan> restore_dnn_plan(cudnnContext* handle, const DnnProblem& problem,
                                                std::string_view saved) {
  const auto plan = std::make_shared<FrontendPlan>(problem);
  try {
    plan->restore(handle, saved);
    return plan->workspace_bytes() <= problem.workspace_bytes ? plan : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

std::string dnn_frontend_version() {
  return std::to_string(CUDNN_FRONTEND_VERSION) + "." + std::to_string(kRevision);
}

}  // namespace fusescope
