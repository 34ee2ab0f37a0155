// The runtime's way into the public handles.
#pragma once
#include "kerf/bundle.hpp"

namespace kerf::runtime {

struct Access {
  template <class Handle, class... Parts>
  static Handle make(Parts&&... parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
  static Backend& backend(const Device& device) { return *device.backend_; }

  static const Sizes& shape(const View& view) { return view.shape_; }
  static const Sizes& strides(const View& view) { return view.strides_; }
  static bool is_writable(const View& view) { return view.is_writable_; }
  static const Allocation* owner(const View& view) { return view.owner_.get(); }
  static void set_owner(View& view, std::shared_ptr<const Allocation> owner) {
    view.owner_ = std::move(owner);
  }

  static const std::string& name(const Arg& arg) { return arg.name_; }
  static const std::vector<View>& views(const Arg& arg) { return arg.views_; }
  static bool is_list(const Arg& arg) { return arg.is_list_; }
  static const std::optional<detail::AnyNumber>& number(const Arg& arg) { return arg.number_; }
};

}  // namespace kerf::runtime
