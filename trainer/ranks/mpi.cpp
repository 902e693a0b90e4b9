#include "trainer/ranks/mpi.h"

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/stopwatch.h"
#include "trainer/ranks/cores.h"
#include "trainer/ranks/ranks.h"

namespace espalier {
namespace {

/// MPI's own waits keep a core busy. Each nap here is a small share of the wait so far.
void sleep_until(const auto& is_ready) {
    constexpr double share_of_wait = 0.02;
    constexpr double longest_nap_s = 0.02;
    for (const Stopwatch wait; !is_ready();) {
        std::this_thread::sleep_for(
            std::chrono::duration<double>(std::min(share_of_wait * wait.seconds(), longest_nap_s)));
    }
}

/// MPI counts in `int`.
template <class Value>
void in_pieces(std::span<Value> values, const auto& use) {
    constexpr std::size_t most = 1 << 27;
    for (std::size_t first = 0; first < values.size(); first += most)
        use(&values[first], static_cast<int>(std::min(most, values.size() - first)));
}

template <class Value>
void all_reduce(std::span<Value> values, MPI_Datatype type) {
    in_pieces(values, [&](Value* piece, int size) {
        MPI_Allreduce(MPI_IN_PLACE, piece, size, type, MPI_SUM, MPI_COMM_WORLD);
    });
}

/// An error inside MPI ends every rank, by its default handler.
class MpiRanks final : public Ranks {
public:
    MpiRanks() {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &count);
        MPI_Comm_dup(MPI_COMM_WORLD, &aside_);
        others_wait = leads() && several();
        take_cores();
    }

    /// Not a destructor, which would run after MPI has ended.
    void leave() { MPI_Comm_free(&aside_); }

    void add_up(std::span<double> values) override { all_reduce(values, MPI_DOUBLE); }

    void add_up(std::span<float> values) override { all_reduce(values, MPI_FLOAT); }

    void add_up_aside(std::span<const float> own, std::span<float> sums) override {
        in_pieces(own, [&](const float* piece, int size) {
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Iallreduce(piece, &sums[piece - own.data()], size, MPI_FLOAT, MPI_SUM, aside_,
                           &request);
            sleep_until([&] {
                int done = 0;
                MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
                return done != 0;
            });
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        });
    }

    void follow_bytes(std::span<std::byte> bytes, int from) override {
        in_pieces(bytes, [&](std::byte* piece, int size) {
            MPI_Bcast(piece, size, MPI_BYTE, from, MPI_COMM_WORLD);
        });
    }

    void send(int to, std::string_view bytes) override {
        const std::uint64_t total = bytes.size();
        MPI_Send(&total, 1, MPI_UINT64_T, to, 0, MPI_COMM_WORLD);
        in_pieces(std::span(bytes), [&](const char* piece, int size) {
            MPI_Send(piece, size, MPI_BYTE, to, 0, MPI_COMM_WORLD);
        });
    }

    std::string receive(int from) override {
        sleep_until([&] {
            int has_come = 0;
            MPI_Iprobe(from, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
            return has_come != 0;
        });
        std::uint64_t total = 0;
        MPI_Recv(&total, 1, MPI_UINT64_T, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        std::string bytes(total, '\0');
        in_pieces(std::span(bytes), [&](char* piece, int size) {
            MPI_Recv(piece, size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        });
        return bytes;
    }

private:
    /// The ranks of a machine whose offers begin with the same core share those cores. The first
    /// rank keeps all of its offer for the times when it works alone.
    void take_cores() {
        const std::vector<int> offer = cores_on_offer();
        MPI_Comm machine = MPI_COMM_NULL;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
        MPI_Comm_rank(machine, &local_rank);
        MPI_Comm sharers = MPI_COMM_NULL;
        MPI_Comm_split(machine, offer.empty() ? 0 : offer[0], rank, &sharers);
        int number = 0;
        int shares = 1;
        MPI_Comm_rank(sharers, &number);
        MPI_Comm_size(sharers, &shares);
        MPI_Comm_free(&sharers);
        MPI_Comm_free(&machine);

        cores = share_of_cores(offer, number, shares);
        keep_to_cores(leads() ? offer : cores);
        // PoCL would start a thread for each of the machine's cores, and pin them from the first.
        ::setenv("POCL_MAX_PTHREAD_COUNT", std::to_string(cores.size()).c_str(), 0);
        ::unsetenv("POCL_AFFINITY");
    }

    MPI_Comm aside_ = MPI_COMM_NULL;
};

}  // namespace

void join_ranks() {
    // A rank that waits shares its cores with its own device and its reader of samples.
    ::setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
    // A ring. For under four ranks Open MPI would choose a tree, whose root does all the adding.
    ::setenv("OMPI_MCA_coll_libnbc_iallreduce_algorithm", "1", 0);
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &granted);
    if (granted < MPI_THREAD_MULTIPLE)
        throw DeviceError("this MPI does not allow threads\n  use Open MPI 3 or later");
    static MpiRanks ranks;
    set_world(ranks);
    if (ranks.several()) forget_launcher();
}

void leave_ranks() {
    if (auto* ranks = dynamic_cast<MpiRanks*>(&world())) ranks->leave();
    int joined = 0;
    MPI_Initialized(&joined);
    if (joined != 0) MPI_Finalize();
}

void end_all_ranks(Status status) {
    MPI_Abort(MPI_COMM_WORLD, static_cast<int>(status));
}

}  // namespace espalier
