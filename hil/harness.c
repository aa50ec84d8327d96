/* Runs AVR firmware in simavr, in lock-step with hil/emulator.py on standard input and output.
 *
 *     harness MCU RESET_ADDRESS IMAGE.hex...
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <avr_eeprom.h>
#include <avr_extint.h>
#include <avr_ioport.h>
#include <avr_spi.h>
#include <avr_timer.h>
#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_hex.h>

enum { GTCCR = 0x43, MCUSR = 0x54, TCCR1A = 0x80, TCCR1B, ICR1L = 0x86, OCR1BL = 0x8A };
enum { UCSR0B = 0xC1, EXTRF = 2, RXEN0 = 0x10 };
enum { PINS = 96, MAX_EVENTS = 1 << 16, BUFFER = 1 << 20 };

typedef struct {
    uint8_t op, pin, flag, rest;
    uint32_t size;
    uint64_t cycle;
} Request;

typedef struct {
    uint64_t cycle;
    uint32_t kind;
    uint16_t pin, value;
} Event;

static struct {
    uint64_t cycle;
    uint32_t events, bytes, longest_deaf, lowest_stack;
} reply = {.lowest_stack = 0xFFFF};

/* `rest` is where a resistor holds the pin while nothing drives it. */
typedef struct {
    uint8_t code, rest, level;
    bool stops;
    int compare;
} Watch;

static avr_t *avr;
static Event events[MAX_EVENTS];
static Watch watches[PINS];
static int watch_count;
static uint8_t driven[PINS / 8], driven_levels[PINS / 8], compare_levels[2];
static uint8_t to_host[BUFFER], to_board[BUFFER];
static size_t to_board_in, to_board_out;
static bool stopped, uart_full, stop_on_frame;
static uint64_t stop_at, latency, deaf_since;

static void record(uint32_t kind, uint16_t pin, uint16_t value)
{
    events[reply.events++] = (Event){avr->cycle, kind, pin, value};
    stopped |= reply.events > MAX_EVENTS - 2 * PINS;
}

static avr_irq_t *port_irq(int port, int index)
{
    return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('A' + port), index);
}

/* simavr lets a write to the port override a timer's output, so the pin is worked out here. */
static void look(void)
{
    for (Watch *w = watches; w < watches + watch_count; w++) {
        avr_ioport_state_t port;
        avr_ioctl(avr, AVR_IOCTL_IOPORT_GETSTATE('A' + w->code / 8), &port);
        uint8_t level = port.port >> w->code % 8 & 1;
        if (w->compare >= 0 && avr->data[TCCR1A] >> (6 - 2 * w->compare) & 3)
            level = compare_levels[w->compare];
        if (!(port.ddr >> w->code % 8 & 1))
            level = w->rest;
        if (level != w->level) {
            record('P', w->code, w->level = level);
            stopped |= w->stops;
        }
    }
}

static void on_register(avr_irq_t *irq, uint32_t value, void *param) { look(); }

static void on_compare(avr_irq_t *irq, uint32_t value, void *param)
{
    /* The chip sets both outputs on one clock edge, where simavr calls for A before B. */
    if ((value & 1) && !param && avr->data[TCCR1A] >> 4 & 3)
        compare_levels[1] = 1;
    compare_levels[param != NULL] = value & 1;
    look();
}

/* On the chip a new ICR1 is the TOP of the cycle under way, but simavr 1.6 reads it only when
 * the timer starts. It does plan the cycle again when OCR1B changes in its other fast PWM modes. */
static void on_top(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param)
{
    avr->data[address] = value;
    if (!(avr->data[TCCR1B] & 7))
        return;
    avr_io_addr_t io = AVR_DATA_TO_IO(OCR1BL);
    avr_timer_t *timer = ((avr_timer_comp_p)avr->io[io].w.param)->timer;
    uint8_t kind = timer->wgm_op_mode_kind, compare = avr->data[OCR1BL]++;
    timer->wgm_op_mode_kind = avr_timer_wgm_fast_pwm;
    avr->io[io].w.c(avr, OCR1BL, compare, avr->io[io].w.param);
    timer->wgm_op_mode_kind = kind;
}

static void on_spi(avr_irq_t *irq, uint32_t value, void *param) { record('S', 0, value & 0xFF); }

static void on_clock_start(avr_t *avr, avr_io_addr_t address, uint8_t value, void *param)
{
    record('C', 0, 0);
    stopped = true;
}

static avr_cycle_count_t on_time(avr_t *avr, avr_cycle_count_t when, void *param)
{
    stopped = true;
    return 0;
}

static void stop_by(uint64_t cycle)
{
    stop_at = cycle;
    stopped |= cycle <= avr->cycle;
    if (!stopped)
        avr_cycle_timer_register(avr, cycle - avr->cycle, on_time, NULL);
}

static void on_byte(avr_irq_t *irq, uint32_t value, void *param)
{
    to_host[reply.bytes++] = value;
    stopped |= reply.bytes == BUFFER;
    if (stop_on_frame && !value && avr->cycle + latency < stop_at)
        stop_by(avr->cycle + latency);
}

static void feed_uart(void)
{
    avr_irq_t *input = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT);
    if (!(avr->data[UCSR0B] & RXEN0))
        to_board_out = to_board_in;
    while (!uart_full && to_board_out < to_board_in)
        avr_raise_irq(input, to_board[to_board_out++ % BUFFER]);
}

static void on_xon(avr_irq_t *irq, uint32_t value, void *param)
{
    uart_full = false;
    feed_uart();
}

static void on_xoff(avr_irq_t *irq, uint32_t value, void *param) { uart_full = value; }

/* simavr skips ahead by the whole sleep after this call. If we are to stop, take that back. */
static void on_sleep(avr_t *avr, avr_cycle_count_t cycles)
{
    avr->cycle -= stopped ? cycles + 1 : cycles > 0;
}

static void drive(uint8_t code, bool level)
{
    int port = code / 8, bit = 1 << code % 8;
    driven[port] |= bit;
    driven_levels[port] = (driven_levels[port] & ~bit) | (level ? bit : 0);
    avr_ioport_external_t external = {'A' + port, driven[port], driven_levels[port]};
    avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('A' + port), &external);
    avr_raise_irq(port_irq(port, code % 8), level);
}

static void on_reset(avr_io_t *io)
{
    uint32_t flags = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
    for (int n = 0; n < 8; n++)
        avr_extint_set_strict_lvl_trig(avr, n, 0);
    compare_levels[0] = compare_levels[1] = 0;
    uart_full = false;
    to_board_out = to_board_in;
    deaf_since = 0;
    look();
    record('X', 0, 0);
    stopped = true;
}

/* A reset wipes the input registers, and simavr passes on only a change of level. */
static void restore_inputs(void)
{
    for (int code = 0; code < PINS; code++)
        if (driven[code / 8] >> code % 8 & 1) {
            bool level = driven_levels[code / 8] >> code % 8 & 1;
            drive(code, !level);
            drive(code, level);
        }
}

static void run(const Request *request)
{
    static bool was_on;
    stopped = reply.events > 0;
    stop_on_frame = request->flag;
    latency = request->size;
    stop_by(request->cycle);
    feed_uart();
    while (!stopped) {
        int state = avr_run(avr);
        if (state == cpu_Done || state == cpu_Crashed) {
            fprintf(stderr, "harness: the firmware crashed at 0x%x\n", avr->pc);
            exit(1);
        }
        if (avr->sreg[S_I] == was_on)
            continue;
        was_on = avr->sreg[S_I];
        uint32_t stack = avr->data[R_SPL] | avr->data[R_SPH] << 8;
        if (stack < reply.lowest_stack)
            reply.lowest_stack = stack;
        if (was_on && deaf_since && avr->cycle - deaf_since > reply.longest_deaf)
            reply.longest_deaf = avr->cycle - deaf_since;
        deaf_since = avr->pc == avr->reset_pc ? 0 : avr->cycle;
    }
    if (reply.events && events[reply.events - 1].kind == 'X')
        restore_inputs();
    reply.cycle = avr->cycle;
    fwrite(&reply, sizeof reply, 1, stdout);
    fwrite(events, sizeof(Event), reply.events, stdout);
    fwrite(to_host, 1, reply.bytes, stdout);
    fflush(stdout);
    reply.events = reply.bytes = 0;
}

static void watch(const Request *request)
{
    int compare = request->size ? (int)request->size - 1 : -1;
    watches[watch_count++] =
        (Watch){request->pin, request->rest, request->rest, request->flag, compare};
    avr_irq_register_notify(port_irq(request->pin / 8, IOPORT_IRQ_PIN_ALL), on_register, NULL);
    port_irq(request->pin / 8, IOPORT_IRQ_PIN_ALL)->flags &= ~IRQ_FLAG_FILTERED;
}

/* An endless loop with interrupts off, in the last word of the flash. */
static void hang(void)
{
    avr->flash[avr->flashend - 1] = 0xFF;
    avr->flash[avr->flashend] = 0xCF;
    avr->pc = avr->flashend - 1;
    avr->state = cpu_Running;
    avr->sreg[S_I] = 0;
    avr->interrupt_state = 0;
}

static void serve(const Request *request)
{
    uint8_t bytes[4096];
    bool has_bytes = request->op == 'U' || request->op == 'N';
    if (has_bytes && (request->size > sizeof bytes || !fread(bytes, request->size, 1, stdin)))
        exit(1);
    switch (request->op) {
    case 'R': run(request); break;
    case 'W': watch(request); break;
    case 'T':
        for (Watch *w = watches; w < watches + watch_count; w++)
            if (w->code == request->pin)
                w->stops = request->flag;
        break;
    case 'D': drive(request->pin, request->flag); break;
    case 'H': hang(); break;
    case 'X':
        avr_reset(avr);
        avr->data[MCUSR] = EXTRF;
        break;
    case 'N':
        avr_ioctl(avr, AVR_IOCTL_EEPROM_SET, &(avr_eeprom_desc_t){bytes, 0, request->size});
        break;
    case 'U':
        for (uint32_t i = 0; i < request->size && to_board_in - to_board_out < BUFFER; i++)
            to_board[to_board_in++ % BUFFER] = bytes[i];
        break;
    default: exit(1);
    }
}

static void load(const char *path)
{
    ihex_chunk_p chunks;
    int count = read_ihex_chunks(path, &chunks);
    if (count <= 0)
        exit(1);
    for (int i = 0; i < count; i++)
        avr_loadcode(avr, chunks[i].data, chunks[i].size, chunks[i].baseaddr);
}

static void quiet(avr_t *avr, const int level, const char *format, va_list arguments) {}

static void notify(uint32_t device, int index, avr_irq_notify_t callback, void *param)
{
    avr_irq_register_notify(avr_io_getirq(avr, device, index), callback, param);
}

int main(int argc, char **argv)
{
    static avr_io_t reset_hook = {.kind = "harness", .reset = on_reset};
    avr_global_logger_set(quiet);
    if (argc < 4 || !(avr = avr_make_mcu_by_name(argv[1])))
        return 2;
    avr_init(avr);
    avr->frequency = 16000000;
    avr->sleep = on_sleep;
    avr->reset_pc = strtoul(argv[2], NULL, 0);
    for (int i = 3; i < argc; i++)
        load(argv[i]);
    avr->codeend = avr->flashend;

    /* Resets run down this list, and ours must come last. */
    avr_io_t **last = &avr->io_port;
    while (*last)
        last = &(*last)->next;
    reset_hook.avr = avr;
    *last = &reset_hook;

    notify(AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT, on_byte, NULL);
    notify(AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUT_XON, on_xon, NULL);
    notify(AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUT_XOFF, on_xoff, NULL);
    notify(AVR_IOCTL_TIMER_GETIRQ('1'), TIMER_IRQ_OUT_COMP, on_compare, NULL);
    notify(AVR_IOCTL_TIMER_GETIRQ('1'), TIMER_IRQ_OUT_COMP + 1, on_compare, compare_levels);
    notify(AVR_IOCTL_SPI_GETIRQ(0), SPI_IRQ_OUTPUT, on_spi, NULL);
    avr_irq_register_notify(avr_iomem_getirq(avr, TCCR1A, NULL, AVR_IOMEM_IRQ_ALL), on_register, NULL);
    avr_register_io_write(avr, GTCCR, on_clock_start, NULL);
    avr_register_io_write(avr, ICR1L, on_top, NULL);

    serve(&(Request){.op = 'X'});
    for (Request request; fread(&request, sizeof request, 1, stdin);)
        serve(&request);
    return 0;
}
