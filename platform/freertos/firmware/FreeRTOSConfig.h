/* The example's configuration, changed for testing and measuring. */

#include "../example/FreeRTOSConfig.h"

#if KERNEL_CHECKS
#define configCHECK_FOR_STACK_OVERFLOW 2
#define configUSE_LIST_DATA_INTEGRITY_CHECK_BYTES 1
#define INCLUDE_uxTaskPriorityGet 1
#define INCLUDE_xTaskAbortDelay 1
/* The first test runs while the counter wraps. */
#define configINITIAL_TICK_COUNT ((TickType_t)-50)
#else
#undef configASSERT
#define configCHECK_HANDLER_INSTALLATION 0
#undef INCLUDE_uxTaskGetStackHighWaterMark

/* Rust's memcpy takes 59 instructions for a 12-byte queue item, which would flatter crewpool beside
 * the hand-written pool. This one is for that pool's items, which are whole words. */
#include <string.h>
static inline void *copy_words(void *to, const void *from, size_t bytes)
{
    volatile unsigned *word = to;
    for (const unsigned *next = from, *end = next + bytes / sizeof *next; next != end;) {
        *word++ = *next++;
    }
    return to;
}
#define memcpy copy_words
#endif

#undef configUSE_IDLE_HOOK
#define configUSE_IDLE_HOOK 1
#define INCLUDE_vTaskPrioritySet 1

/* The micro:bit, which also stands for the kernels with short ticks. */
#ifdef __ARM_ARCH_6M__
#undef configCPU_CLOCK_HZ
#define configCPU_CLOCK_HZ 16000000
#undef configTICK_TYPE_WIDTH_IN_BITS
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_16_BITS
#endif
