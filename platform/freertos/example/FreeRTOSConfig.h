#ifndef FREERTOS_CONFIG_H
#define FREERTOS_CONFIG_H

/* What crewpool needs. */
#define configSUPPORT_STATIC_ALLOCATION 1
#define INCLUDE_vTaskDelete 1
#define INCLUDE_vTaskSuspend 1
#define INCLUDE_xTaskGetCurrentTaskHandle 1
#define INCLUDE_xTaskGetSchedulerState 1
#define INCLUDE_uxTaskGetStackHighWaterMark 1 /* only for `stack_high_water_mark` */

/* The board. */
#define configCPU_CLOCK_HZ 25000000
#define configMAX_SYSCALL_INTERRUPT_PRIORITY 0x40

/* The application. */
#define configSUPPORT_DYNAMIC_ALLOCATION 0
#define configKERNEL_PROVIDED_STATIC_MEMORY 1
#define configUSE_PREEMPTION 1
#define configUSE_IDLE_HOOK 0
#define configUSE_TICK_HOOK 0
#define configTICK_RATE_HZ 1000
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_32_BITS
#define configMAX_PRIORITIES 8
#define configMINIMAL_STACK_SIZE 64
#define configENABLE_MPU 0
#define INCLUDE_vTaskDelay 1

void kernel_assertion_failed(unsigned line);
#define configASSERT(condition) do { if (!(condition)) kernel_assertion_failed(__LINE__); } while (0)

/* cortex-m-rt's names for the kernel's handlers. The Cortex-M0 port has the second set. */
#define vPortSVCHandler SVCall
#define xPortPendSVHandler PendSV
#define xPortSysTickHandler SysTick
#define SVC_Handler SVCall
#define PendSV_Handler PendSV
#define SysTick_Handler SysTick

#endif
