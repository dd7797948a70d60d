// Has Wine start its desktop, says so, and keeps it open until the server ends.
//
// Otherwise the first program to need the desktop starts it, and whoever reads that program's output waits for both.

#include <stdio.h>
#include <windows.h>

int main(void) {
    GetDesktopWindow();
    puts("ready");
    fflush(stdout);
    Sleep(INFINITE);
}
