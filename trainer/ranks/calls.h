// How the first rank puts the others to work. It alone runs the command, and so writes and prints.
// The others sleep until it calls them, do their part, and sleep again.
#pragma once

#include <functional>

#include "base/observer.h"
#include "base/status.h"
#include "trainer/ranks/ranks.h"

namespace espalier {

enum class Call : char {
    /// There are no more calls.
    done,
    /// Load a config's model and data, and compare them.
    plan,
    /// Take part in a stage.
    stage,
    /// Keep some models; and run them on a batch.
    models,
    batch
};

void call(Ranks& ranks, int other, Call what);
void call_all(Ranks& ranks, Call what);
Call next_call(Ranks& ranks);

/// The first rank has failed while the others were at work, so all must be ended by force. It is
/// no `Error`, so that nothing takes it for one to recover from.
struct LoneFailure {
    Failure failure;
};

/// The first rank's part in work that the others do at the same time. All of them throw Interrupted
/// and CheckFailure together, so those pass. Anything else becomes a LoneFailure.
void work_together(Ranks& ranks, const std::function<void()>& work);

/// Asks every rank whether to stop, so all must ask it equally often.
class JointObserver final : public Observer {
public:
    JointObserver(Ranks& ranks, Observer& own) : ranks_(ranks), own_(own) {}

    void note(const std::string& text) override { own_.note(text); }
    void warn(const std::string& text) override { own_.warn(text); }
    bool stop_requested() override;

private:
    Ranks& ranks_;
    Observer& own_;
};

}  // namespace espalier
