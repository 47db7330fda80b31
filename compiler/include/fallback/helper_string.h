// Command-line flags, as NVIDIA's samples ask for them: `-name` or `--name=value`, in any case.
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef EXIT_WAIVED
#define EXIT_WAIVED 2
#endif
#define STRCASECMP strcasecmp
#define STRNCASECMP strncasecmp
#define STRCPY(__to, __capacity, __from) snprintf(__to, __capacity, "%s", __from)
#define SPRINTF sprintf
#define SSCANF sscanf
#define FOPEN(__file, __name, __mode) (__file = fopen(__name, __mode))
#define FOPEN_FAIL(__file) (!(__file))

// Returns the text after the last occurrence of the flag `__name`, or null.
inline const char *__mesh_flag(int __count, const char *const *__words, const char *__name) {
    for (size_t __length = strlen(__name); --__count > 0;) {
        const char *__word = __words[__count] + strspn(__words[__count], "-");
        if (!strncasecmp(__word, __name, __length) && (!__word[__length] || __word[__length] == '='))
            return __word + __length + (__word[__length] == '=');
    }
    return NULL;
}
inline bool checkCmdLineFlag(int __count, const char **__words, const char *__name) { return __mesh_flag(__count, __words, __name); }
inline int getCmdLineArgumentInt(int __count, const char **__words, const char *__name) {
    const char *__text = __mesh_flag(__count, __words, __name);
    return __text ? atoi(__text) : 0;
}
inline float getCmdLineArgumentFloat(int __count, const char **__words, const char *__name) {
    const char *__text = __mesh_flag(__count, __words, __name);
    return __text ? atof(__text) : 0;
}
inline bool getCmdLineArgumentString(int __count, const char **__words, const char *__name, char **__result) {
    return (*__result = (char *)__mesh_flag(__count, __words, __name));
}
template <class _Tp> bool getCmdLineArgumentValue(int __count, const char **__words, const char *__name, _Tp *__result) {
    const char *__text = __mesh_flag(__count, __words, __name);
    if (__text) *__result = (_Tp)atof(__text);
    return __text;
}

inline char *sdkFindFilePath(const char *__name, const char *) {
    const char *__directories[] = {".", "./data", "../data"};
    for (const char *__directory : __directories) {
        char *__path;
        if (asprintf(&__path, "%s/%s", __directory, __name) < 0) break;
        if (FILE *__file = fopen(__path, "rb")) return fclose(__file), __path;
        free(__path);
    }
    return NULL;
}
