// fmt's own functions, compiled once. Header-only, they would add half to the time of every other file.
#ifndef FMT_HEADER_ONLY
#include <fmt/format-inl.h>

template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;
#endif
