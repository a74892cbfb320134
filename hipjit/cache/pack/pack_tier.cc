#include "hipjit/cache/pack/pack_tier.h"

#include <set>

#include "hipjit/artifact/codec.h"
#include "hipjit/cache/pack/packing.h"
#include "hipjit/code/targets.h"
#include "hipjit/error.h"

namespace hipjit {
namespace {

// Later packs are opened for each read, which leaves the application its descriptors.
constexpr std::size_t kMostOpenPacks = 64;

}  // namespace

EntryPtr PackTier::find(const Query& query) {
  if (is_empty() || !query.may_use_packs) return nullptr;
  PackMatch found = match(query);
  return found.rival ? nullptr : std::move(found.best);
}

PackMatch PackTier::match(const Query& query) {
  PackMatch own = match_for_own_target(query);
  if (own.best || !query.generic_program) return own;
  // A pack is given on purpose, so its generic code serves a whole family. The cache's does not: a source may tell the
  // processors apart, and a hit must be what compiling would give.
  Query generic = query;
  generic.program = *query.generic_program;
  generic.target = family_of(query.target.name()).value();
  return match_for_own_target(generic);
}

PackMatch PackTier::match_for_own_target(const Query& query) {
  std::vector<EntryPtr> all;
  for (const auto& pack : packs()) {
    pack->for_each(query.index(), [&](const EntryPtr& entry) {
      if (has_right_target(*entry, query) && has_right_names_in_pack(*entry, query) &&
          is_careful_enough(*entry, query) &&
          (has_right_text(*entry, query) || (!is_choice(*entry) && id_of(*entry).empty())) &&
          is_up_to_date_in_pack(*entry, query.roots)) {
        all.push_back(entry);
      }
      return false;
    });
  }
  const auto has_the_text = [&](const EntryPtr& entry) {
    return query.generated && entry->source == query.generated->text;
  };
  if (std::ranges::any_of(all, has_the_text)) std::erase_if(all, std::not_fn(has_the_text));
  if (all.empty()) return {};
  const auto fit = [&](const EntryPtr& entry) {
    return std::tuple(entry->target.size(), has_right_names(*entry, query),
                      is_choice(*entry) ? choice_in(*entry).tuned_at : 0);
  };
  const EntryPtr best = std::ranges::max(all, {}, fit);
  const auto rival = std::ranges::find_if(all, [&](const EntryPtr& other) { return are_in_conflict(*best, *other); });
  return {.best = best, .rival = rival != all.end() ? *rival : twin_of(*best, query.roots)};
}

// The other program may have been packed only for other targets or kernels, so this looks at all of the source's.
EntryPtr PackTier::twin_of(const Entry& entry, const SearchRoots& roots) {
  const auto is_absent = [&](const Dependency& each) {
    using enum Dependency::Kind;
    return each.kind == kAbsent || (each.kind == kFile && !status_of(roots.path_of(each)));
  };
  if (is_choice(entry) || std::ranges::none_of(entry.dependencies, is_absent)) return nullptr;
  for (const EntryPtr& other : variants_of(entry.source)) {
    if (are_twins(entry, *other) && is_up_to_date_in_pack(*other, roots)) return other;
  }
  return nullptr;
}

const std::vector<EntryPtr>& PackTier::variants_of(const Digest& source) {
  const Lock lock(mutex_);
  const auto [place, is_new] = variants_.try_emplace(source);
  if (!is_new) return place->second;
  std::set<std::pair<Digest, std::vector<Dependency>>> seen;
  bool has_any = false;
  const auto keep = [&, &variants = place->second](const Entry& entry) {
    has_any = true;
    if (is_choice(entry) || !seen.emplace(entry.program, entry.dependencies).second) return;
    auto without_code = std::make_shared<Entry>(entry);
    std::string().swap(without_code->code);
    variants.push_back(std::move(without_code));
  };
  for (const auto& pack : packs()) {
    has_any = false;
    pack->visit(variants_index(source), keep);
    if (!has_any) pack->visit(source_index(source), keep);  // hipjit 1.0 and 1.1 wrote no index of variants
  }
  return place->second;
}

void PackTier::visit(const Digest& index, const std::function<void(const Entry&)>& see) {
  for (const auto& pack : packs()) pack->visit(index, see);
}

const std::vector<std::unique_ptr<Pack>>& PackTier::packs() {
  std::call_once(opened_, [this] {
    const auto add = [this](const std::string& name, auto& source) {
      try {
        packs_.push_back(std::make_unique<Pack>(name, source, log_));
      } catch (const Error& error) {
        log_.cache_trouble(name, cat(error.what(), "; skipping it"));
      }
    };
    for (const std::string& path : pack_files_in(config_.packs)) {
      add(path, digests_);
      if (packs_.size() > kMostOpenPacks) packs_.back()->close_between_reads();
    }
    for (std::size_t i = 0; i < config_.packs_in_memory.size(); ++i)
      add(cat("packs_in_memory[", i, "]"), config_.packs_in_memory[i]);
  });
  return packs_;
}

}  // namespace hipjit
