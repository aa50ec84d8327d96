/* The bytes on the link: little-endian, no padding. chamber/hardware/wire.py is the other end. */
#pragma once
#include <stdint.h>

#define PACKED __attribute__((packed))

enum { LEVERS = 2, OUTPUTS = 8, CONDITIONS = 4, STEPS = 10, NAME_SIZE = 16, NO_PIN = 0xFF };

/* Host to board. Types from CONFIG on are numbered, and act once and in order. */
enum { HELLO = 1, BEAT, RESEND, CONFIG, STEP, REFLEX, NAME };

typedef struct PACKED {
    uint16_t count;  /* 0: no train */
    uint16_t width;  /* us on the wire, timer ticks once accepted */
    uint16_t level;  /* DAC code */
    uint32_t duration_us;
    uint32_t period; /* the frequency in mHz on the wire, whole timer ticks once accepted */
    uint16_t period_fraction;
} Train;

enum { CANCEL = 1, HALT = 2, CUT = 4 };

typedef struct PACKED {
    uint8_t on, off, flash, pulse, blip; /* one bit an output */
    uint8_t flags;                       /* a condition heeds only CANCEL, an opening none */
    uint16_t pulse_ms;
    Train train;
} Effect;

typedef struct PACKED {
    uint8_t id;
    uint8_t halts; /* how many the host knew of: a step planned before the last one is void */
    uint32_t at;
    Effect effect;
} Step;

enum { HOLD, PRESSES, ELAPSED };

/* A wait is `laps` of these and a remainder, so that it may outlast the 32-bit clock. */
#define LAP_US (1UL << 30)

typedef struct PACKED {
    uint8_t kind, lever, laps;
    uint8_t state;   /* the engine's own */
    uint32_t due;    /* the wait on the wire, a time once the reflex has its start */
    uint32_t amount; /* us or presses still owed */
    Effect effect;
} Condition;

typedef struct PACKED {
    uint8_t id;
    uint8_t cancels; /* as Step.halts, but counting cancels as well */
    uint8_t follows; /* `start` is a gap after the end of the reflex before */
    uint8_t count;
    uint32_t start;
    Effect opening;
    Condition conditions[CONDITIONS];
} Reflex;

typedef struct PACKED {
    uint32_t clock_us; /* the clock starts again from here */
    uint32_t trim;     /* true length of 1024 nominal us, in 1/65536 us */
    uint32_t debounce_us;
    uint32_t max_mhz, max_duration_us;
    uint16_t max_width_us, max_level;
    uint8_t levers[LEVERS], outputs[OUTPUTS], dac; /* port (A = 0) * 8 + bit, or NO_PIN */
    uint8_t levers_low, outputs_low;               /* which are active low */
    uint8_t blip_on_edge[2];                       /* outputs that copy a release, and a press */
} Config;

/* Board to host. */
enum { INFO = 1, REPORTS };

typedef struct PACKED {
    uint8_t type;
    uint32_t nonce; /* of the last HELLO; 0 after a reset */
    uint32_t build;
    uint8_t chip;
    uint8_t name[NAME_SIZE];
} Info;

/* The low four bits of Report.what. */
enum { EDGE = 1, DONE, ENDED, PROGRESS, REJECTED, ABANDONED };
enum { REFUSED = 0x80 }; /* with DONE and ENDED: the train would have overlapped another */

typedef struct PACKED {
    uint8_t what;   /* bits 4 to 6: an EDGE's lever, or the index of a condition */
    uint8_t id;     /* an EDGE's level */
    uint32_t value; /* the time; for PROGRESS, the amount still owed */
} Report;

enum { SETTLED = 1, FORGOTTEN = 2, BATCH = 4 };

typedef struct PACKED {
    uint8_t type;
    uint8_t flags;     /* SETTLED: nothing up to `clock_us` is still to come */
    uint16_t first;    /* the number of reports[0] */
    uint16_t expected; /* the number of the next command */
    uint32_t clock_us;
    Report reports[BATCH];
} Reports;
