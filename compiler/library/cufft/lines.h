// A transform is done axis by axis. Each is a set of *lines* that are transformed alike.
#pragma once

namespace cufft {

// The storage format of a line. The spectrum of a real line is symmetric, so `halved` stores only half of it.
enum Form { complex, real, halved };

// The lines are indexed along three axes: the other two of the data, and the batch. Steps are strides in elements.
struct Lines {
    void *start;
    long step;  // stride within a line
    long inner_step, outer_step, batch_step;
};

struct Pass {
    Lines in, out;
    int inner_count, outer_count;
    long lines;
    float sign;  // sign of the exponent
};

}  // namespace cufft
