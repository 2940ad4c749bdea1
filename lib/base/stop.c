#include "base/stop.h"

#include <signal.h>

#include "base/memory.h"

static volatile sig_atomic_t signalled;

static void on_signal(int number)
{
    signalled = number;
}

void gs_catch_stop_signals(void)
{
    static const int numbers[] = { SIGUSR1, SIGTERM, SIGINT };
    const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

    for (size_t i = 0; i < GS_COUNT(numbers); i++)
        sigaction(numbers[i], &action, NULL);
}

bool gs_told_to_stop(void)
{
    return signalled != 0;
}
