// Vectors of VEC floats, where VEC is 4, 8 or 16, or 1 in the wide shape. A comparison gives a mask
// for `?:`, `&` and `|` at any width.

// On AVX-512, clang splits each vector in two, and so runs out of registers, in a function that
// happens to pass none as an argument.
#if defined(__clang__) && defined(__x86_64__) && VEC == 16
#define FULL_WIDTH __attribute__((min_vector_width(512)))
#else
#define FULL_WIDTH
#endif

// OpenCL C 1.1 has no `static`.
#if __OPENCL_C_VERSION__ >= 120
#define INLINE static inline __attribute__((always_inline)) FULL_WIDTH
#define NO_INLINE static __attribute__((noinline)) FULL_WIDTH
#else
#define INLINE __attribute__((always_inline)) FULL_WIDTH
#define NO_INLINE __attribute__((noinline)) FULL_WIDTH
#endif
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("nounroll")

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

// Declares the struct `name` from the vector of ints that it came as, the parameter `name_words`.
// TI's OpenCL refuses a kernel that takes a struct by value.
#define UNPACK(Type, name, Words)   \
    const union {                   \
        Words words;                \
        Type fields;                \
    } name##_both = {name##_words}; \
    const Type name = name##_both.fields

#if VEC == 1
typedef float floatv;
typedef int intv;
typedef uint uintv;
#define LOAD(pointer) (*(pointer))
#define STORE(value, pointer) (*(pointer) = (value))
#define AS_INTS as_int
#define AS_UINTS as_uint
#define AS_FLOATS as_float
#define TO_FLOATS convert_float
#define LANE 0
#else
typedef PASTE(float, VEC) floatv;
typedef PASTE(int, VEC) intv;
typedef PASTE(uint, VEC) uintv;
#define LOAD(pointer) PASTE(vload, VEC)(0, pointer)
#define STORE(value, pointer) PASTE(vstore, VEC)(value, 0, pointer)
#define AS_INTS PASTE(as_int, VEC)
#define AS_UINTS PASTE(as_uint, VEC)
#define AS_FLOATS PASTE(as_float, VEC)
#define TO_FLOATS PASTE(convert_float, VEC)
#if VEC == 4
#define LANE ((int4)(0, 1, 2, 3))
#elif VEC == 8
#define LANE ((int8)(0, 1, 2, 3, 4, 5, 6, 7))
#else
#define LANE ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#endif
#endif

// A hint, which may point anywhere. PoCL ignores OpenCL's own `prefetch`.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(pointer) __builtin_prefetch((const void*)(size_t)(pointer))
#else
#define PREFETCH(pointer)
#endif

#define ZERO ((floatv)0.0f)

// A whole vector to an address that is aligned only as its elements are. PoCL splits a vstore16
// into three stores, and keeps this one whole.
typedef struct __attribute__((packed, aligned(4))) {
    floatv lanes;
} unaligned_floatv;
typedef struct __attribute__((packed, aligned(4))) {
    intv lanes;
} unaligned_intv;
#define STORE_WHOLE(space, vector, value, pointer) \
    (((space unaligned_##vector*)(pointer))->lanes = (value))

// Which lanes are in [0, size).
INLINE intv within(intv position, int size) {
    return AS_UINTS(position) < (uintv)(uint)size;
}

// Adds 1 in the lanes of `mask`. Written with ?: it compiles to a widening of the mask, which
// Oclgrind 21.10 takes for 255.
INLINE intv count_if(intv count, intv mask) {
    return select(count, count + 1, mask);
}

// NaN stays NaN, which fmax would lose.
INLINE floatv at_least(floatv least, floatv value) {
    return value < least ? least : value;
}

INLINE floatv rectify(floatv value) {
    return at_least(ZERO, value);
}

#define FOLD_1(v) (v)
#define FOLD_2(v) FOLD_1((v).lo + (v).hi)
#define FOLD_4(v) FOLD_2((v).lo + (v).hi)
#define FOLD_8(v) FOLD_4((v).lo + (v).hi)
#define FOLD_16(v) FOLD_8((v).lo + (v).hi)

INLINE float sum_lanes(floatv value) {
    return PASTE(FOLD_, VEC)(value);
}

#if VEC > 1
#define FOUR_OF_4(v) (v)
#define FOUR_OF_8(v) FOUR_OF_4((v).lo + (v).hi)
#define FOUR_OF_16(v) FOUR_OF_8((v).lo + (v).hi)

// It takes half the shuffles that four calls of sum_lanes would.
INLINE float4 sum_lanes_of_four(floatv first, floatv second, floatv third, floatv fourth) {
    const float4 a = PASTE(FOUR_OF_, VEC)(first), b = PASTE(FOUR_OF_, VEC)(second);
    const float4 c = PASTE(FOUR_OF_, VEC)(third), d = PASTE(FOUR_OF_, VEC)(fourth);
    const float4 ab = (float4)(a.x, b.x, a.y, b.y) + (float4)(a.z, b.z, a.w, b.w);
    const float4 cd = (float4)(c.x, d.x, c.y, d.y) + (float4)(c.z, d.z, c.w, d.w);
    return (float4)(ab.lo, cd.lo) + (float4)(ab.hi, cd.hi);
}
#endif

INLINE int count_lanes(intv value) {
    return PASTE(FOLD_, VEC)(value);
}

// Defines a load that reads no more than `count` elements and leaves the other lanes zero, and a
// store that writes no more. Integers have their own: as floats they are denormals, which may be
// flushed.
#define DEFINE_PARTIAL_ACCESS(load, store, scalar, vector)                           \
    INLINE vector load(const __global scalar* from, int count) {                     \
        if (count >= VEC) return LOAD(from);                                         \
        scalar lanes[VEC];                                                           \
        STORE((vector)0, lanes);                                                     \
        NO_UNROLL for (int lane = 0; lane < count; ++lane) lanes[lane] = from[lane]; \
        return LOAD(lanes);                                                          \
    }                                                                                \
    INLINE void store(vector value, __global scalar* to, int count) {                \
        if (count >= VEC) {                                                          \
            STORE_WHOLE(__global, vector, value, to);                                \
            return;                                                                  \
        }                                                                            \
        scalar lanes[VEC];                                                           \
        STORE(value, lanes);                                                         \
        NO_UNROLL for (int lane = 0; lane < count; ++lane) to[lane] = lanes[lane];   \
    }

DEFINE_PARTIAL_ACCESS(load_up_to, store_up_to, float, floatv)
DEFINE_PARTIAL_ACCESS(load_ints_up_to, store_ints_up_to, int, intv)

// Up to `count` floats, `step` apart. At a step of 0 every lane has the one float.
INLINE floatv load_lanes(const __global float* from, int step, int count) {
    if (VEC == 1 || step == 0) return *from;
    if (step == 1 && count >= VEC) return LOAD(from);
    float lanes[VEC];
    STORE(ZERO, lanes);
    NO_UNROLL for (int lane = 0; lane < min(count, VEC); ++lane) lanes[lane] = from[lane * step];
    return LOAD(lanes);
}

INLINE void store_lanes(floatv value, __global float* to, int step, int count) {
    if (VEC == 1 || (step == 1 && count >= VEC)) {
        STORE_WHOLE(__global, floatv, value, to);
        return;
    }
    float lanes[VEC];
    STORE(value, lanes);
    NO_UNROLL for (int lane = 0; lane < min(count, VEC); ++lane) to[lane * step] = lanes[lane];
}

// Every `stride`th float, for a constant stride. VEC * stride floats must be readable.
INLINE floatv load_strided(const __global float* from, const int stride) {
    if (VEC == 1 || stride == 1) return LOAD(from);
#if VEC > 1
    if (stride == 2) return (floatv)(LOAD(from).even, LOAD(from + VEC).even);
#endif
    float lanes[VEC];
    UNROLL for (int lane = 0; lane < VEC; ++lane) lanes[lane] = from[lane * stride];
    return LOAD(lanes);
}

// from[index] in each lane, or `fill` where the index is negative. The slow way, for edges.
INLINE floatv gather(const __global float* from, intv index, float fill) {
    int indices[VEC];
    float lanes[VEC];
    STORE(index, indices);
    NO_UNROLL for (int lane = 0; lane < VEC; ++lane) {
        lanes[lane] = indices[lane] < 0 ? fill : from[indices[lane]];
    }
    return LOAD(lanes);
}

// Runs `i` over this work-item's `piece` of `count` elements, `step` at a time.
#define FOR_PIECE(i, count, piece, step)                                                       \
    for (int i = get_global_id(0) * (piece), i##_end = min(i + (piece), (count)); i < i##_end; \
         i += (step))
