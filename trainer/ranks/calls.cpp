#include "trainer/ranks/calls.h"

#include "trainer/ranks/cores.h"

namespace espalier {

void call(Ranks& ranks, int other, Call what) {
    ranks.send(other, std::string(1, static_cast<char>(what)));
}

void call_all(Ranks& ranks, Call what) {
    for (int other = 1; other < ranks.count; ++other) call(ranks, other, what);
}

Call next_call(Ranks& ranks) {
    return static_cast<Call>(ranks.receive(0).at(0));
}

void work_together(Ranks& ranks, const std::function<void()>& work) {
    if (!ranks.several()) return work();
    const OnCores own(ranks.cores);
    ranks.others_wait = false;
    std::exception_ptr joint;
    try {
        work();
    } catch (const Interrupted&) {
        joint = std::current_exception();
    } catch (const CheckFailure&) {
        joint = std::current_exception();
    } catch (const std::exception&) {
        throw LoneFailure{current_failure()};
    }
    ranks.others_wait = true;
    if (joint) std::rethrow_exception(joint);
}

bool JointObserver::stop_requested() {
    const bool own = own_.stop_requested();
    const bool any = ranks_.any(own);
    if (any && !own && ranks_.leads()) ranks_.stop_heard = true;
    return any;
}

}  // namespace espalier
