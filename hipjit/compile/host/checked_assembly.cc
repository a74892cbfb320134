#include "hipjit/compile/host/checked_assembly.h"

#include <set>
#include <utility>

#include "hipjit/base/file.h"
#include "hipjit/base/tokens.h"
#include "hipjit/code/host_object.h"

namespace hipjit {
namespace {

constexpr int kGapBytes = 1024;

class CheckedAssembly {
 public:
  explicit CheckedAssembly(const std::string& bundled) : bundled_(bundled) {}

  void add(std::string_view line) {
    std::string_view rest = line;
    const std::string_view directive = next_token(rest) == "." ? next_token(rest) : "";
    if (directive == "section" && trim(rest).starts_with(".tbss.")) add_gap(trim(rest));
    text_.append(line).append("\n");
    if (directive == "file") add_file(rest);
    if (directive == "loc") add_line(rest);
    if (directive == "cfi_endproc") has_line_in_function_ = false;
  }

  std::string take() { return std::move(text_); }

 private:
  void add_gap(std::string_view section) {
    if (!shared_sections_.emplace(section.substr(0, section.find(','))).second) return;
    text_ += cat(".pushsection .tbss.__hipjit_gap", shared_sections_.size(), ",\"awT\",%nobits\n.zero ", kGapBytes,
                 "\n.popsection\n");
  }

  // A number, perhaps a folder, and a name.
  void add_file(std::string_view operands) {
    const std::string number(next_token(operands));
    if (number.empty() || !is_digit(number[0])) return;
    std::string path;
    for (std::string_view token; (token = next_token(operands)).starts_with('"');) {
      path = join_path(path, token.substr(1, token.size() - 2));
    }
    if (path.starts_with(bundled_) || contains(path, "/include/c++/")) return;
    if (!users_files_.insert(number).second) return;
    // The name is still escaped as the assembler wants it.
    text_ += cat(".pushsection .rodata.__hipjit_files,\"a\"\n.Lhipjit_file", number, ": .asciz \"", file_name_of(path),
                 "\"\n.popsection\n");
  }

  // What has been inlined from a library keeps the line of the code before it.
  void add_line(std::string_view operands) {
    const std::string file(next_token(operands));
    const std::string_view line = next_token(operands);
    const bool is_users = users_files_.contains(file) && line != "0";
    if (std::exchange(has_line_in_function_, true) && !is_users) return;
    ++lines_;
    // "?" puts the entry in its function's group, so that a linker drops both or neither.
    text_ += cat(".Lhipjit_line", lines_, ":\n.pushsection ", host::kLinesSection,
                 ",\"a?\",%progbits\n.balign 4\n.long .Lhipjit_line", lines_, " - .\n.long ",
                 is_users ? cat(".Lhipjit_file", file, " - .\n.long ", line) : "0, 0", "\n.popsection\n");
  }

  const std::string& bundled_;
  std::string text_;
  std::set<std::string> users_files_;  // their numbers
  std::set<std::string> shared_sections_;
  bool has_line_in_function_ = false;
  int lines_ = 0;
};

}  // namespace

std::string with_lines_and_gaps(std::string_view assembly, const std::string& bundled) {
  CheckedAssembly result(bundled);
  for (const std::string& line : split(assembly, '\n')) result.add(line);
  return result.take();
}

}  // namespace hipjit
