#include "hipjit/compile/backend/include_scan.h"

#include <unistd.h>

#include <set>

#include "hipjit/base/tokens.h"
#include "hipjit/compile/job/bundled.h"

namespace hipjit {
namespace {

// Beyond this, reading the headers twice costs about as much as a speed-up that needs the guess saves.
constexpr std::uint64_t kMostHeaderText = 256 << 10;

std::string own_text(const Invocation& invocation) {
  const CompileJob& job = *invocation.job;
  return cat(text_beside_source(job), invocation.prelude,
             invocation.text.substr(job.is_for_hipcc ? 0 : invocation.text.find('\n')));
}

Strings included_names(std::string_view text) {
  Strings names;
  if (!contains(text, "include")) return names;
  for (std::string_view before, token; !(token = next_token(text)).empty(); before = token) {
    if (before != "#" || token != "include") continue;
    const std::string_view line = trim(text.substr(0, text.find('\n')));
    names.emplace_back(line.empty() ? line : line.substr(1, line.find_first_of("\">", 1) - 1));
  }
  return names;
}

}  // namespace

TextGuess guess_text(const Invocation& invocation, GuessFrom from) {
  const Strings& roots = invocation.job->roots.folders;
  Strings folders{"", invocation.memory};  // the first is for the including file's
  folders.insert(folders.end(), roots.begin() + kFirstIncludeRoot, roots.end());
  if (from == GuessFrom::kAlsoBundledFiles) {
    folders.push_back(join_path(invocation.bundled, kCudaFolder));
    for (const char* folder : kBundledFolders) folders.push_back(join_path(invocation.bundled, folder));
  }

  TextGuess guess{.text = own_text(invocation)};
  std::uint64_t header_bytes = 0;
  std::set<std::string> seen;
  std::vector<std::pair<std::string, Strings>> pending{{invocation.beside, included_names(invocation.text)}};
  while (!pending.empty()) {
    folders[0] = pending.back().first;
    const Strings names = std::move(pending.back().second);
    pending.pop_back();
    for (const std::string& name : names) {
      const auto has_it = [&](const std::string& folder) {
        return !folder.empty() && is_regular_file(join_path(folder, name));
      };
      const auto folder = std::ranges::find_if(folders, has_it);
      if (folder == folders.end()) {
        guess.not_found.push_back(name);
        continue;
      }
      const std::string path = join_path(*folder, name);
      if (!seen.insert(normal_path(path)).second) continue;
      header_bytes += status_of(path).value_or(FileStatus{}).identity.size;
      guess.is_cut_short = header_bytes > kMostHeaderText || access(path.c_str(), R_OK) != 0;
      if (guess.is_cut_short) return guess;
      const std::string text = read_file(path);
      guess.text += text + "\n";
      pending.emplace_back(folder_of(path), included_names(text));
    }
  }
  return guess;
}

Strings headers_read(const CompileInputs& inputs) {
  Strings headers = inputs.headers;
  // The built-in header was in a temporary folder, which is gone by now.
  std::erase_if(headers, [](const std::string& path) {
    return path.ends_with(".bc") || path.ends_with(".pch") || !is_regular_file(path);
  });
  return headers;
}

std::string text_of_headers(const CompileInputs& inputs) {
  std::string all;
  for (const std::string& path : headers_read(inputs)) all += read_file(path) + "\n";
  return all;
}

std::string text_read(const Invocation& invocation, const Attempt& attempt) {
  return own_text(invocation) + text_of_headers(attempt.inputs);
}

}  // namespace hipjit
