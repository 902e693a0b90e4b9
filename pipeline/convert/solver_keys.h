// The keys of a config that come from the solver file.
#pragma once

#include <set>

#include "formats/caffe/prototxt.h"
#include "pipeline/config/values.h"
#include "pipeline/convert/config_text.h"

namespace espalier {

/// Each `write_` function adds lines at the current indent, and throws InputError on a setting that
/// a config could not hold. The class keeps track of the solver's keys that have been carried over.
class SolverKeys {
public:
    SolverKeys(const caffe_format::Field& solver, ConfigText& config)
        : solver_(solver), config_(config) {}

    void write_seed();
    void write_keep_zeros();
    void write_length_and_reports();
    void write_optimizer();

    /// Whether `sparse_mode` and `sparsity_target` ask for pruning.
    bool prunes() const;
    void write_sparsity();

    /// A comment for each key that was not carried over. Returns those that would have changed the
    /// training, as far as is known.
    std::vector<std::string> write_the_rest();

private:
    void put(std::string_view ours, std::string_view value, std::string_view theirs);
    void require(std::string_view theirs) const;
    double number(std::string_view theirs, double fallback, const Range& range) const;
    /// These leave out what the solver does.
    void copy_number(std::string_view ours, std::string_view theirs, const Range& range);
    void copy_count(std::string_view ours, std::string_view theirs, std::int64_t least);

    void write_schedule();
    bool keeps_zeros() const;

    const caffe_format::Field& solver_;
    ConfigText& config_;
    std::set<std::string, std::less<>> carried_;
};

}  // namespace espalier
