// The runtime's way into the public handles.
#pragma once
#include <span>

#include "kerf/bundle.hpp"
#include "runtime/arguments/view_layout.hpp"

namespace kerf::runtime {

struct Access {
  template <class Handle, class... Parts>
  static Handle make(Parts&&... parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
  static Backend& backend(const Device& device) { return *device.backend_; }
  static const Compiled& compiled(const Program& program) { return *program.compiled_; }
  static const BoundRun& bound(const Binding& binding) { return *binding.run_; }
  static const BundleData& data(const Bundle& bundle) { return *bundle.data_; }
  static const std::shared_ptr<Mailbox>& mailbox(const Faults& faults) { return faults.mailbox_; }
  static Status caught() noexcept { return Status::caught(); }

  static const ViewLayout& layout(const View& view) { return *view.layout_; }
  static const Sizes& shape(const View& view) { return view.layout_->shape; }
  static const Sizes& strides(const View& view) { return view.layout_->strides; }
  static bool is_writable(const View& view) { return view.is_writable_; }
  static const Allocation* owner(const View& view) { return view.layout_->owner.get(); }
  /// Only for a view that has no copies yet.
  static ViewLayout& new_layout(View& view) { return const_cast<ViewLayout&>(*view.layout_); }

  static const std::string& name(const Arg& arg) { return arg.name_; }
  static std::span<const View> views(const Arg& arg) {
    return arg.view_ ? std::span(&*arg.view_, 1) : std::span(arg.list_);
  }
  static bool is_list(const Arg& arg) { return !arg.view_ && !arg.number_; }
  static const std::optional<detail::AnyNumber>& number(const Arg& arg) { return arg.number_; }
};

}  // namespace kerf::runtime
