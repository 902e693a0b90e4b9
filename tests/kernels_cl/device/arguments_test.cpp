// Asks the driver about the arguments of every kernel in the source tree. TI's OpenCL for the C66x
// refuses a kernel that takes a struct by value.

#include <regex>

#include "base/files.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

/// Every program's defines at once, with each option on that adds a parameter.
constexpr std::string_view defines =
    "-DKERNEL_Y=1 -DKERNEL_X=1 -DSTRIDE_Y=1 -DSTRIDE_X=1 -DDILATION_Y=1 -DDILATION_X=1 -DROWS=1 "
    "-DTILE=1 -DSPARSE=1 -DFILTER_TAPS=1 -DPOOL=1 -DFLAT=0 -DPAD_LEFT=0 -DCOLUMNS=4 "
    "-DSPAN=1 -DBORDER=FILLED -DKIND=MAXIMUM -DTRACE=1 -DSHARING=ALL -DDIGIT_BITS=8 -DADAM=1 "
    "-DVECTORS=1 -DNETWORK= -DX=float -DY=float -DR=float -DNUMBERS=FLOATS -DWIDTH=1 -DSLICED=1 "
    "-DPOINTWISE=0 -DSTRIP=1 -DFETCHES=0 -DPARTED=1 -DPART=1";

template <class Value>
Value ask(cl_kernel kernel, cl_uint index, cl_kernel_arg_info question) {
    Value answer{};
    check_cl(clGetKernelArgInfo(kernel, index, question, sizeof answer, &answer, nullptr),
             "describe an argument");
    return answer;
}

/// The types of the arguments that the program's kernels take by value.
std::vector<std::string> types_by_value(const std::string& source, bool wide) {
    const Device& device = test_device(KernelShape::vector);
    cl_device_id id = device.id();
    const auto context =
        create_cl("open", clReleaseContext, clCreateContext, nullptr, 1, &id, nullptr, nullptr);
    const char* text = source.c_str();
    const auto program = create_cl("take a program", clReleaseProgram, clCreateProgramWithSource,
                                   context.get(), 1, &text, nullptr);
    const std::string options =
        fmt::format("-w -cl-kernel-arg-info -DVEC={} -DWIDE={:d} {}", wide ? 1 : 4, wide, defines);
    if (clBuildProgram(program.get(), 1, &id, options.c_str(), nullptr, nullptr) != CL_SUCCESS) {
        std::string log(1 << 20, '\0');
        clGetProgramBuildInfo(program.get(), id, CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                              nullptr);
        ADD_FAILURE() << "it does not build; if it has a new define, add that above\n"
                      << log.c_str();
        return {};
    }
    std::array<cl_kernel, 16> kernels{};
    cl_uint count = 0;
    check_cl(clCreateKernelsInProgram(program.get(), kernels.size(), kernels.data(), &count),
             "make its kernels");
    EXPECT_GT(count, 0);
    std::vector<std::string> types;
    for (cl_kernel kernel : std::span(kernels).first(count)) {
        const Handle<cl_kernel> owned(kernel, clReleaseKernel);
        cl_uint arguments = 0;
        check_cl(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, nullptr),
                 "describe a kernel");
        for (cl_uint i = 0; i < arguments; ++i) {
            if (ask<cl_uint>(kernel, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER) ==
                CL_KERNEL_ARG_ADDRESS_PRIVATE)
                types.emplace_back(
                    ask<std::array<char, 256>>(kernel, i, CL_KERNEL_ARG_TYPE_NAME).data());
        }
    }
    return types;
}

/// As the build embeds it, with its includes expanded.
std::string embedded(const std::filesystem::path& file) {
    const std::string header =
        read_file(BUILD_FOLDER / file.lexically_relative(SOURCE_FOLDER) += ".h");
    constexpr std::string_view opening = "R\"opencl(";
    std::string source;
    for (auto at = header.find(opening); at != std::string::npos; at = header.find(opening, at)) {
        at += opening.size();
        source += header.substr(at, header.find(")opencl", at) - at);
    }
    return source;
}

const auto only_numbers = ::testing::Each(::testing::MatchesRegex("(u?int|float)(2|4|8|16)?"));

TEST(KernelArguments, NoKernelTakesAStructByValue) {
    int programs = 0;
    for (const auto& file :
         std::filesystem::recursive_directory_iterator(SOURCE_FOLDER "/kernels_cl")) {
        if (file.path().extension() != ".cl") continue;
        if (read_file(file).find("__kernel") == std::string::npos) continue;
        const std::string source = embedded(file);
        SCOPED_TRACE(file.path());
        const bool only_wide = std::regex_search(
            file.path().lexically_relative(SOURCE_FOLDER).string(), std::regex("wide|integers"));
        EXPECT_THAT(types_by_value(source, only_wide), only_numbers);
        if (source.find("#if WIDE") != std::string::npos) {
            EXPECT_THAT(types_by_value(source, true), only_numbers);
        }
        ++programs;
    }
    EXPECT_GE(programs, 30);
}

TEST(KernelArguments, AStructWouldBeFound) {
    EXPECT_THAT(types_by_value("typedef struct { int a, b; } Pair;\n__kernel void put(__global "
                               "int* y, Pair p) { *y = p.b; }",
                               false),
                ::testing::Not(only_numbers));
}

}  // namespace
}  // namespace espalier
