// A Windows program that runs the Linux program named by the macro PROGRAM, and passes on its output and its status.
//
// Wine gives a Linux program neither a handle to wait on nor its own pipes. So this waits through a call of Wine's own,
// and the output goes through files.

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#define CANNOT_RUN 127

static void *wine_function(const char *library, const char *name) {
    void *function = GetProcAddress(GetModuleHandleA(library), name);
    if (!function) {
        fprintf(stderr, "relay: this is not Wine, or it has no %s\n", name);
        exit(CANNOT_RUN);
    }
    return function;
}

static char *linux_path(const wchar_t *path) {
    char *(*convert)(const wchar_t *) = wine_function("kernel32", "wine_get_unix_file_name");
    char *converted = convert(path);
    if (!converted) {
        fprintf(stderr, "relay: %ls has no name in Linux\n", path);
        exit(CANNOT_RUN);
    }
    return converted;
}

// A path that starts with a drive is translated. Relative ones hold as they are.
static char *linux_argument(const wchar_t *argument) {
    if (iswalpha(argument[0]) && argument[1] == L':') return linux_path(argument);
    int size = WideCharToMultiByte(CP_UTF8, 0, argument, -1, NULL, 0, NULL, NULL);
    char *text = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, argument, -1, text, size, NULL, NULL);
    return text;
}

static void pass_on(const wchar_t *path, FILE *stream) {
    char bytes[4096];
    FILE *file = _wfopen(path, L"rb");
    if (!file) exit(CANNOT_RUN);
    _setmode(_fileno(stream), _O_BINARY);
    for (size_t count; (count = fread(bytes, 1, sizeof bytes, file)) > 0;) fwrite(bytes, 1, count, stream);
    fclose(file);
    DeleteFileW(path);
}

int wmain(int count, wchar_t **arguments) {
    wchar_t folder[MAX_PATH], output[MAX_PATH], errors[MAX_PATH];
    GetTempPathW(MAX_PATH, folder);
    if (!GetTempFileNameW(folder, L"out", 0, output) || !GetTempFileNameW(folder, L"err", 0, errors)) return CANNOT_RUN;

    char *script = "output=$0 errors=$1; shift; exec \"$@\" >\"$output\" 2>\"$errors\"";
    char *start[] = {"/bin/sh", "-c", script, linux_path(output), linux_path(errors), PROGRAM};
    char **command = calloc(ARRAYSIZE(start) + count, sizeof *command);
    memcpy(command, start, sizeof start);
    for (int index = 1; index < count; index++) command[ARRAYSIZE(start) + index - 1] = linux_argument(arguments[index]);

    LONG (WINAPI *spawn)(char **, int wait) = wine_function("ntdll", "__wine_unix_spawnvp");
    int status = spawn(command, TRUE);
    pass_on(output, stdout);
    pass_on(errors, stderr);
    return status;
}
