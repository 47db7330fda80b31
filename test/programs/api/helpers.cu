// ARGS: --size=12 -Verbose scale=0.5 --file=a.txt
// The helper headers that samples include.
#include "../check.h"
#include <helper_cuda.h>
#include <helper_functions.h>

int main(int argc, char **argv) {
    const char **words = (const char **)argv;
    char *file;
    CHECK(findCudaDevice(argc, words) == 0);
    CHECK(checkCmdLineFlag(argc, words, "verbose") && !checkCmdLineFlag(argc, words, "help"));
    CHECK(getCmdLineArgumentInt(argc, words, "size") == 12 && getCmdLineArgumentFloat(argc, words, "scale") == 0.5f);
    CHECK(getCmdLineArgumentString(argc, words, "file", &file) && !strcmp(file, "a.txt"));

    StopWatchInterface *timer = NULL;
    sdkCreateTimer(&timer), sdkStartTimer(&timer);
    float *p, wanted[] = {1, 2}, got[] = {1, 2.01f};
    checkCudaErrors(cudaMalloc(&p, 8));
    getLastCudaError("after allocating");
    sdkStopTimer(&timer);
    CHECK(sdkGetTimerValue(&timer) > 0 && sdkDeleteTimer(&timer) && !timer);
    CHECK(compareData(wanted, got, 2, 0.1f, 0.0f) && !compareData(wanted, got, 2, 0.001f, 0.0f) && sdkCompareL2fe(wanted, got, 2, 0.01f));
    return done();
}
