/*
 * The half of crewpool's FreeRTOS port that depends on FreeRTOSConfig.h. Compile it with the same
 * flags and include paths as the kernel. src/shim.rs declares these functions to Rust.
 *
 * A task sleeps on an event list of its own, as it would inside a queue. That leaves all of its
 * notifications to the application, and takes fewer instructions than a notification.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "FreeRTOS.h"
#include "task.h"

#if configSUPPORT_STATIC_ALLOCATION != 1
#error "crewpool needs configSUPPORT_STATIC_ALLOCATION 1: its workers' stacks are part of the pool"
#endif
#if INCLUDE_vTaskDelete != 1
#error "crewpool needs INCLUDE_vTaskDelete 1, to use a retired worker's stack again"
#endif
#if INCLUDE_vTaskSuspend != 1
#error "crewpool needs INCLUDE_vTaskSuspend 1, to sleep without a timeout"
#endif
#if INCLUDE_xTaskGetCurrentTaskHandle != 1
#error "crewpool needs INCLUDE_xTaskGetCurrentTaskHandle 1, to know its own workers"
#endif
#if INCLUDE_xTaskGetSchedulerState != 1
#error "crewpool needs INCLUDE_xTaskGetSchedulerState 1, to refuse to block while the scheduler is suspended"
#endif
#if defined(configNUMBER_OF_CORES) && configNUMBER_OF_CORES != 1
#error "crewpool needs configNUMBER_OF_CORES 1: its lock only masks interrupts"
#endif
#if portUSING_MPU_WRAPPERS != 0
#error "crewpool needs a port without portUSING_MPU_WRAPPERS (configENABLE_MPU 0): its tasks must be privileged"
#endif

/* ---- Lock ---- */

#if __ARM_ARCH_ISA_THUMB >= 2
/* Never called. It defines a symbol whose address is the BASEPRI value, for Rust to inline. */
__attribute__((used)) static void export_interrupt_mask(void)
{
    __asm__(".global crewpool_freertos_basepri\n"
            ".set crewpool_freertos_basepri, %c0" ::"i"(configMAX_SYSCALL_INTERRUPT_PRIORITY));
}
#endif

static inline UBaseType_t mask_interrupts(void)
{
#ifdef __ARM_ARCH_7M__
    /* Cortex-M3 needs none of the barriers with which a port guards against later cores' errata. */
    UBaseType_t previous;
    __asm__ volatile("mrs %0, basepri\n"
                     "msr basepri_max, %1"
                     : "=&r"(previous)
                     : "r"(configMAX_SYSCALL_INTERRUPT_PRIORITY)
                     : "memory");
    return previous;
#elif defined(__ARM_ARCH_7EM__)
    /* Cortex-M7 r0p1 needs PRIMASK set around the write. Its port then clears PRIMASK whatever it
     * was, which would end the caller's critical section. */
    UBaseType_t previous, primask;
    __asm__ volatile("mrs %1, primask\n"
                     "cpsid i\n"
                     "mrs %0, basepri\n"
                     "msr basepri_max, %2\n"
                     "isb\n"
                     "dsb\n"
                     "msr primask, %1"
                     : "=&r"(previous), "=&r"(primask)
                     : "r"(configMAX_SYSCALL_INTERRUPT_PRIORITY)
                     : "memory");
    return previous;
#else
    return portSET_INTERRUPT_MASK_FROM_ISR();
#endif
}

/* ---- Clock ---- */

/* Rounded down, so that the clock never runs ahead of true time. */
#define TICK_NANOS ((uint32_t)(1000000000UL / (configTICK_RATE_HZ)))

uint32_t crewpool_freertos_tick_nanos(void)
{
    return TICK_NANOS;
}

uint64_t crewpool_freertos_now(void)
{
    /* The kernel counts the wraps of its tick counter. The public vTaskSetTimeOutState is this
     * same call inside a critical section that interrupts may not use. */
    TimeOut_t time;
    UBaseType_t mask = mask_interrupts();
    vTaskInternalSetTimeOutState(&time);
    portCLEAR_INTERRUPT_MASK_FROM_ISR(mask);

    /* Hidden from GCC, which would turn one multiplication by a constant into 17 shifts and sums. */
    uint32_t tick_nanos = TICK_NANOS;
    __asm__("" : "+r"(tick_nanos));
    uint64_t ticks_per_wrap = (uint64_t)portMAX_DELAY + 1;
    return ((uint32_t)time.xOverflowCount * ticks_per_wrap + time.xTimeOnEntering) * tick_nanos;
}

/* The fewest ticks that last `nanos`, which is not zero, up to half the counter's range. */
static TickType_t ticks_covering(uint64_t nanos)
{
    const uint32_t most = portMAX_DELAY / 2;
    if (nanos >= (uint64_t)most * TICK_NANOS) {
        return most;
    }
    /* A 64-bit division would add a kilobyte of flash. So take the whole ticks out of the upper
     * word, and put the rest of it back, until the lower word holds all. */
    const uint32_t ticks_per_upper = UINT32_MAX / TICK_NANOS;
    const uint32_t rest_per_upper = UINT32_MAX % TICK_NANOS + 1;
    uint32_t ticks = 1;
    nanos -= 1;
    for (uint32_t upper; (upper = nanos >> 32) != 0;) {
        ticks += upper * ticks_per_upper;
        nanos = (uint64_t)upper * rest_per_upper + (uint32_t)nanos;
    }
    return ticks + (uint32_t)nanos / TICK_NANOS;
}

/* ---- Sleeping and waking ---- */

/* NOTIFIED, UNWATCHED, or the event list in the frame of the task that waits. It changes only while
 * interrupts are masked. The kernel takes a task off that list when it times out or is suspended,
 * so the list may be empty. */
typedef List_t *volatile Signal;
#define NOTIFIED ((List_t *)0)
#define UNWATCHED ((List_t *)1)

void crewpool_freertos_wait(Signal *signal)
{
    List_t sleeper;
    vListInitialise(&sleeper);
    do {
        UBaseType_t mask = mask_interrupts();
        if (__builtin_expect(*signal != NOTIFIED, true)) {
            /* Without a timeout this takes constant time, so the scheduler need not be suspended. */
            *signal = &sleeper;
            vTaskPlaceOnEventList(&sleeper, portMAX_DELAY);
        }
        portCLEAR_INTERRUPT_MASK_FROM_ISR(mask);
        portYIELD();
        /* Fails if the caller is somewhere that it cannot be switched out. */
        configASSERT(listLIST_IS_EMPTY(&sleeper));
    } while (*signal != NOTIFIED);
}

/* Says where a notifier finds the sleeper. Returns false if it has already come. */
static bool publish(Signal *signal, List_t *sleeper)
{
    taskENTER_CRITICAL();
    bool in_time = *signal != NOTIFIED;
    if (in_time) {
        *signal = sleeper;
    } else if (sleeper != UNWATCHED) {
        (void)xTaskRemoveFromEventList(sleeper);
    }
    taskEXIT_CRITICAL();
    return in_time;
}

bool crewpool_freertos_wait_until(Signal *signal, uint64_t deadline)
{
    List_t sleeper;
    vListInitialise(&sleeper);
    while (publish(signal, UNWATCHED)) {
        /* This holds the tick count still, and leaves interrupts on while the kernel searches its
         * list of delayed tasks. */
        vTaskSuspendAll();
        uint64_t now = crewpool_freertos_now();
        if (now >= deadline) {
            (void)xTaskResumeAll();
            return *signal == NOTIFIED;
        }
        vTaskPlaceOnEventList(&sleeper, ticks_covering(deadline - now));
        (void)publish(signal, &sleeper);
        if (xTaskResumeAll() == pdFALSE) {
            portYIELD();
        }
    }
    return true;
}

/* For tasks and interrupts alike: on Cortex-M both mask the same way, and a yield only pends. */
void crewpool_freertos_notify(Signal *signal)
{
    portASSERT_IF_INTERRUPT_PRIORITY_INVALID();
    UBaseType_t mask = mask_interrupts();
    List_t *sleeper = *signal;
    *signal = NOTIFIED;
    bool outranked = sleeper != UNWATCHED && !listLIST_IS_EMPTY(sleeper) && xTaskRemoveFromEventList(sleeper);
    portCLEAR_INTERRUPT_MASK_FROM_ISR(mask);
    if (outranked && configUSE_PREEMPTION) {
        portYIELD();
    }
}

/* ---- Tasks ---- */

/* A worker's memory is its stack and then its control block, which an overflow so grows away from. */
#define CONTROL_BLOCK_BYTES ((sizeof(StaticTask_t) + 7) / 8 * 8)

static StaticTask_t *control_block(uint8_t *memory, size_t bytes)
{
    return (StaticTask_t *)(void *)(memory + bytes - CONTROL_BLOCK_BYTES);
}

size_t crewpool_freertos_least_bytes(void)
{
    return CONTROL_BLOCK_BYTES + configMINIMAL_STACK_SIZE * sizeof(StackType_t);
}

uint32_t crewpool_freertos_priorities(void)
{
    return configMAX_PRIORITIES;
}

bool crewpool_freertos_spawn(uint8_t *memory, size_t bytes, const char *name, uint32_t priority,
                             TaskFunction_t body, void *argument)
{
    if (bytes < crewpool_freertos_least_bytes() || priority >= configMAX_PRIORITIES) {
        return false;
    }
    size_t depth = (bytes - CONTROL_BLOCK_BYTES) / sizeof(StackType_t);
    return xTaskCreateStatic(body, name, depth, argument, priority, (StackType_t *)(void *)memory,
                             control_block(memory, bytes)) != NULL;
}

/* Deleting another task is complete on return. Only one that deletes itself needs the idle task. */
void crewpool_freertos_delete(uint8_t *memory, size_t bytes)
{
    vTaskDelete((TaskHandle_t)control_block(memory, bytes));
}

#if INCLUDE_uxTaskGetStackHighWaterMark == 1
/* Named so that the linker's error says what is missing. Unlike the kernel's function it needs no
 * live task, so it cannot race with a worker's retirement. Returns -1 if no task has been here. */
ptrdiff_t crewpool_freertos_unused_stack_needs_INCLUDE_uxTaskGetStackHighWaterMark(uint8_t *memory, size_t bytes)
{
    const uint8_t fill_byte = 0xa5;
    /* A control block starts with the task's stack pointer. */
    if (bytes < CONTROL_BLOCK_BYTES || control_block(memory, bytes)->pxDummy1 == NULL) {
        return -1;
    }
    size_t unused = 0;
    while (unused < bytes - CONTROL_BLOCK_BYTES && memory[unused] == fill_byte) {
        unused++;
    }
    return (ptrdiff_t)unused;
}
#endif
