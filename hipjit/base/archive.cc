#include "hipjit/base/archive.h"

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <limits>
#include <optional>
#include <streambuf>

#include "hipjit/base/text.h"
#include "hipjit/error.h"

namespace hipjit {
namespace {

// Without its header an archive has the same bytes in every Boost release. With it, older ones reject newer ones'.
constexpr unsigned kFlags = boost::archive::no_header | boost::archive::no_codecvt;

class Bytes : public std::streambuf {
 public:
  std::string* output = nullptr;
  std::string_view input;

 protected:
  std::streamsize xsputn(const char* data, std::streamsize size) override {
    output->append(data, static_cast<std::size_t>(size));
    return size;
  }
  std::streamsize xsgetn(char* data, std::streamsize size) override {
    const std::size_t count = input.copy(data, static_cast<std::size_t>(size));
    input.remove_prefix(count);
    return static_cast<std::streamsize>(count);
  }
};

[[noreturn]] void throw_malformed() { throw Error(ErrorCode::kIo, "an archive is malformed"); }

}  // namespace

struct Archive::Boost {
  Bytes bytes;
  std::optional<boost::archive::binary_oarchive> writer;
  std::optional<boost::archive::binary_iarchive> reader;
};

Archive::Archive(std::string* bytes) : boost_(new Boost) {
  boost_->bytes.output = bytes;
  boost_->writer.emplace(boost_->bytes, kFlags);
}

// Making a Boost archive builds a locale, which costs more than reading an entry. So one reader is kept for reuse.
std::atomic<Archive::Boost*> Archive::spare_reader_{nullptr};

Archive::Archive(std::string_view bytes) : boost_(spare_reader_.exchange(nullptr)) {
  if (!boost_) {
    boost_ = std::make_unique<Boost>();
    boost_->reader.emplace(boost_->bytes, kFlags);
  }
  boost_->bytes.input = bytes;
}

Archive::~Archive() {
  if (boost_->reader) boost_.reset(spare_reader_.exchange(boost_.release()));
}

void Archive::expect_end() const {
  if (!boost_->bytes.input.empty()) throw_malformed();
}

void Archive::raw(void* data, std::size_t size) {
  if (boost_->writer) {
    boost_->writer->save_binary(data, size);
  } else if (boost_->reader && size <= boost_->bytes.input.size()) {
    boost_->reader->load_binary(data, size);
  } else {
    throw_malformed();
  }
}

std::size_t Archive::length(std::size_t size) {
  check_limit("the length of a stored field", size, std::numeric_limits<std::uint32_t>::max());
  auto stored = static_cast<std::uint32_t>(size);
  field(stored);
  if (boost_->reader && stored > boost_->bytes.input.size()) throw_malformed();
  return stored;
}

void Archive::field(std::string& text) {
  const std::size_t size = length(text.size());
  if (boost_->writer) return raw(text.data(), size);
  // An archive holds a string's bytes as they are. Taking them directly spares filling the string twice.
  text.assign(boost_->bytes.input.substr(0, size));
  boost_->bytes.input.remove_prefix(size);
}

void Archive::field(bool& flag) {
  std::uint8_t byte = flag ? 1 : 0;
  field(byte);
  if (boost_->reader) flag = byte != 0;
}

}  // namespace hipjit
