#include "hipjit/compile/host/part.h"

#include "hipjit/base/digest.h"
#include "hipjit/base/text.h"

namespace hipjit {
namespace {

// It follows a typed object and its size.
constexpr std::string_view kTypedMark = "\nhipjit types";

// Parts of earlier releases keep the thread's index elsewhere.
std::string target_mark(const std::string& target) { return cat("\nhipjit 1.2 ", target, "\n"); }

}  // namespace

std::string make_part(const std::string& object, const std::string& typed_object, const std::string& target) {
  const std::uint64_t size = typed_object.size();
  return cat(object, size == 0 ? "" : cat(typed_object, bytes_of(size), kTypedMark), target_mark(target));
}

bool is_part_for(std::string_view part, const std::string& target) { return part.ends_with(target_mark(target)); }

std::string_view typed_object_in(std::string_view part, const std::string& target) {
  part.remove_suffix(target_mark(target).size());
  if (!part.ends_with(kTypedMark) || part.size() < kTypedMark.size() + sizeof(std::uint64_t)) return {};
  const std::size_t end = part.size() - kTypedMark.size() - sizeof(std::uint64_t);
  const auto size = value_at<std::uint64_t>(part, end);
  return size <= end ? part.substr(end - size, size) : "";
}

}  // namespace hipjit
