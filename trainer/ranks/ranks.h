// The processes that share a run, and what they say to one another. This class is one process on
// its own; mpi.h has several.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace espalier {

/// The samples of a batch that one rank takes.
struct RankPart {
    std::int64_t first = 0;
    std::int64_t samples = 0;
};

class Ranks {
public:
    virtual ~Ranks() = default;

    int rank = 0;
    int count = 1;
    /// Among the ranks on its machine.
    int local_rank = 0;
    /// The processor's cores that are this rank's while all are at work. Empty for all of them.
    std::vector<int> cores;
    /// On the first rank: whether the others are waiting for a call (see calls.h).
    bool others_wait = false;
    /// On the first rank: another has been asked to stop.
    bool stop_heard = false;

    bool leads() const { return rank == 0; }
    bool several() const { return count > 1; }

    /// The first ranks take one more, if the batch does not divide evenly.
    RankPart part_of(std::int64_t batch) const;

    /// Of the turns from 0 up to `turns`, which go round the ranks, how many are this one's.
    std::int64_t turns_of(std::int64_t turns) const { return part_of(turns).samples; }

    // Every rank must call each of these, in the same order and with the same sizes.

    /// Each value becomes its sum over the ranks.
    virtual void add_up(std::span<double> /*values*/) {}
    virtual void add_up(std::span<float> /*values*/) {}
    /// The same for a second thread, whose calls need no order with the first thread's. It sleeps
    /// while it waits, since the device may be computing on its core.
    virtual void add_up_aside(std::span<const float> own, std::span<float> sums);
    double sum(double value);
    bool any(bool value) { return sum(value ? 1 : 0) > 0; }

    /// The values become those of rank `from`, which by default is the first.
    virtual void follow_bytes(std::span<std::byte> /*bytes*/, int /*from*/) {}

    template <class Value>
    void follow_value(Value& value, int from = 0) {
        follow_bytes(std::as_writable_bytes(std::span(&value, 1)), from);
    }

    /// For a string or a vector, whose size follows too.
    template <class Values>
    void follow(Values& values, int from = 0) {
        std::uint64_t size = values.size();
        follow_value(size, from);
        values.resize(size);
        follow_bytes(std::as_writable_bytes(std::span(values)), from);
    }

    // Between two ranks.

    virtual void send(int /*to*/, std::string_view /*bytes*/) {}
    /// It sleeps while it waits, and so leaves the cores to others.
    virtual std::string receive(int /*from*/) { return {}; }

    /// "rank 2 on HOST", for messages.
    std::string name() const;
};

inline Ranks alone;

/// Those that this process has joined, or else `alone`.
Ranks& world();
void set_world(Ranks& ranks);

/// How many processes `mpirun` or its like has started, by the environment; 1 if none has.
int launched_ranks();

/// So that the programs which this one starts do not take themselves for ranks.
void forget_launcher();

}  // namespace espalier
