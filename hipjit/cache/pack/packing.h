// What goes into a pack, and when a packed entry serves.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hipjit/artifact/search_roots.h"
#include "hipjit/base/log.h"

namespace hipjit {

// Whether a dependency is on the user's files, as opposed to the compiler's, the vendor's and the system's, which
// a pack pins.
bool is_users(const Dependency& dependency);

// A packed entry's headers may be absent, but one that is there must not differ.
bool is_up_to_date_in_pack(const Dependency& dependency, const Entry& entry, const SearchRoots& roots);
bool is_up_to_date_in_pack(const Entry& entry, const SearchRoots& roots);

// Whether two entries, for whichever targets and kernels, are of programs that differ only in their headers.
bool are_twins(const Entry& a, const Entry& b);
// Whether two entries that match one query differ in their code.
bool are_in_conflict(const Entry& a, const Entry& b);
std::string describe_conflict(const Entry& a, const Entry& b);

// Two choices that saw different headers may be two programs'.
bool are_for_same_request(const Entry& choice, const Entry& other);
// Whether `other` is a later choice for the same request, and was made with as much care or has been withdrawn.
bool is_replaced_by(const Entry& choice, const Entry& other);
void drop_replaced_choices(std::vector<EntryPtr>& entries);

// Writes entries without their times and paths of this machine, and with a log only if its remarks were asked for.
// Warns of pairs that could not be told apart. Where entries differ only in their compiler, as after an upgrade, it
// takes the one that `is_current` accepts.
void pack_entries(const std::string& path, std::vector<EntryPtr> entries, Log& log,
                  const std::function<bool(const Entry&)>& is_current = {});

}  // namespace hipjit
