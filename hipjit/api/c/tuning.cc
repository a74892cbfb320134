#include "hipjit/api/c/handles.h"

using namespace hipjit;
using namespace hipjit::c_api;

namespace {

std::vector<TuneAxis> space_of(const hipjit_tuning& tuning) {
  std::vector<TuneAxis> space;
  for (std::size_t i = 0; i < tuning.axis_count; ++i) {
    const hipjit_axis& axis = given(tuning.axes, "axes")[i];
    const int* values = axis.value_count > 0 ? given(axis.values, "an axis's list of values") : nullptr;
    space.push_back({.name = given(axis.name, "an axis's name"), .values = {values, values + axis.value_count}});
  }
  return space;
}

std::vector<int> values_of(const Choice& choice, const std::vector<TuneAxis>& space) {
  std::vector<int> values;
  for (const TuneAxis& axis : space) values.push_back(choice[axis.name]);
  return values;
}

Trial prepare(const hipjit_tuning& tuning, const std::vector<int>& values) {
  void* candidate = nullptr;
  call_back("prepare", [&] { return tuning.prepare(tuning.context, values.data(), &candidate); });
  if (candidate == nullptr) return {};
  return [&tuning, owned = own_context(candidate, tuning.release_candidate)](const Stream& stream) {
    call_back("run", [&] { return tuning.run(tuning.context, owned.get(), stream.native()); });
  };
}

std::vector<MemoryRange> ranges_of(const hipjit_range* ranges, std::size_t count, const char* name) {
  std::vector<MemoryRange> converted;
  for (std::size_t i = 0; i < count; ++i) {
    const hipjit_range& range = given(ranges, name)[i];
    if (range.type < HIPJIT_ELEMENT_OTHER || range.type > HIPJIT_ELEMENT_FLOAT8_E5M2) {
      throw_invalid(cat("a range in ", name, " has the type ", range.type, ", which is no hipjit_element_type"));
    }
    converted.emplace_back(range.data, range.bytes, static_cast<ElementType>(range.type));
  }
  return converted;
}

TuneOptions options_of(const hipjit_tuning& tuning, const std::vector<TuneAxis>& space) {
  TuneOptions options{.seed = tuning.seed,
                      .outputs = ranges_of(tuning.outputs, tuning.output_count, "outputs"),
                      .scratch = ranges_of(tuning.scratch, tuning.scratch_count, "scratch"),
                      .cold_cache = tuning.cold_cache != 0};
  for (std::size_t i = 0; i < space.size() && tuning.start != nullptr; ++i)
    options.start[space[i].name] = tuning.start[i];
  if (tuning.budget > 0) options.budget = tuning.budget;
  if (tuning.time_limit_milliseconds > 0) options.time_limit.emplace(tuning.time_limit_milliseconds);
  if (tuning.check != nullptr) {
    options.check = [&](const Choice& choice) {
      int is_right = 0;
      call_back("check", [&] { return tuning.check(tuning.context, values_of(choice, space).data(), &is_right); });
      return is_right != 0;
    };
  }
  if (tuning.reset != nullptr) {
    options.reset = [&](const Stream& stream) {
      call_back("reset", [&] { return tuning.reset(tuning.context, stream.native()); });
    };
  }
  if (tuning.progress != nullptr) {
    options.on_progress = [&](const TuneProgress& progress) {
      call_back("progress",
                [&] { return tuning.progress(tuning.context, progress.timed + progress.ruled_out, progress.total); });
    };
  }
  return options;
}

}  // namespace

hipjit_status hipjit_tune(const hipjit_program* program, const hipjit_device* device, const hipjit_tuning* tuning,
                          int* best) {
  return guarded([&] {
    const hipjit_tuning job = read_struct(tuning, "hipjit_tuning");
    given(job.prepare, "prepare");
    given(job.run, "run");
    GIVEN(best);
    const std::vector<TuneAxis> space = space_of(job);
    const Choice choice = GIVEN(program)->value.tune(
        GIVEN(device)->value, given(job.id, "id"), space,
        [&](const Choice& candidate) { return prepare(job, values_of(candidate, space)); }, options_of(job, space));
    std::ranges::copy(values_of(choice, space), best);
  });
}
