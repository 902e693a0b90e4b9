// Places tensors in shared memory so that those whose lives overlap do not.
#pragma once

#include "engine/engine.h"

namespace espalier {

/// A tensor is written at step `first`, and last read at step `last`.
struct Life {
    std::int64_t size = 0;
    std::int64_t first = 0;
    std::int64_t last = 0;
    Element element = Element::float32;

    std::int64_t bytes() const { return size * bytes_of(element); }
};

/// The most bytes that are ever live at once: no placement needs fewer.
std::int64_t most_live(const std::vector<Life>& lives);

/// In bytes.
struct Placement {
    struct Spot {
        std::size_t page = 0;
        std::int64_t offset = 0;
    };
    /// One for each life.
    std::vector<Spot> spots;
    /// A page is one buffer. There are as few as the limit and the alignment allow.
    std::vector<std::int64_t> page_sizes;
};

/// The largest first, each in the lowest gap that fits it. Offsets are multiples of `alignment`,
/// and only a tensor that is larger by itself makes a page over `page_limit`.
Placement place_lives(const std::vector<Life>& lives, std::int64_t alignment,
                      std::int64_t page_limit);

/// Keeps its pages from one placement to the next, so that a change of size seldom allocates.
class Arena {
public:
    explicit Arena(Engine& engine) : engine_(engine) {}

    /// A buffer for each life, in the same memory as those of earlier calls. Before a page is
    /// replaced by a larger one, `let_go` must drop those, so that the two need not fit together.
    std::vector<Buffer> place(const std::vector<Life>& lives, const std::function<void()>& let_go);

    /// What the last placement needs.
    std::int64_t bytes() const { return bytes_; }

private:
    Engine& engine_;
    std::vector<Buffer> pages_;
    std::int64_t bytes_ = 0;
};

}  // namespace espalier
