#include "commands.h"
#include <stddef.h>
#include "engine.h"
#include "reports.h"

/* No configuration can go past these. chamber/units.py holds the same. */
#define MIN_WIDTH_US 10
#define MAX_WIDTH_US 5000
#define MIN_MHZ 1000UL
#define MAX_MHZ 5000000UL
#define MAX_DURATION_US 60000000UL
#define MAX_HOLD_US 1000000000UL
#define MAX_LEVEL 4095
#define REST_US 150 /* after each pulse, for the shunt to close and the next to be set up */

#define TRIM_ONE (1024UL << 16)
#define US_PER_KS 1000000000ULL

static bool configured;
static Config config;
static uint32_t ticks_per_ks;

static bool accept_train(Train *train)
{
    uint32_t mhz = train->period, busy_us = (uint32_t)train->width + REST_US;
    if (train->width < MIN_WIDTH_US || train->width > config.max_width_us || mhz < MIN_MHZ ||
        mhz > config.max_mhz || train->level > config.max_level ||
        train->duration_us > config.max_duration_us + busy_us || train->duration_us < busy_us)
        return false;
    if ((uint64_t)busy_us * mhz > US_PER_KS ||
        (train->count - 1U) * US_PER_KS > (uint64_t)(train->duration_us - busy_us) * mhz)
        return false;
    uint64_t period = ((uint64_t)ticks_per_ks << 16) / mhz;
    train->period = period >> 16;
    train->period_fraction = period;
    train->width = ((uint64_t)train->width * ticks_per_ks + US_PER_KS / 2) / US_PER_KS;
    return true;
}

static bool accept_effect(Effect *effect)
{
    return !effect->train.count || accept_train(&effect->train);
}

static bool accept_condition(Condition *c)
{
    if (c->kind == ELAPSED)
        c->lever = LEVERS; /* no edge concerns it */
    else if (c->kind > ELAPSED || c->lever >= LEVERS || (c->kind == PRESSES && !c->amount))
        return false;
    return c->due < LAP_US && c->amount <= MAX_HOLD_US && accept_effect(&c->effect);
}

static bool run_reflex(Reflex *reflex, uint8_t size)
{
    if (size < offsetof(Reflex, conditions) || !reflex->count || reflex->count > CONDITIONS ||
        size != offsetof(Reflex, conditions) + reflex->count * sizeof(Condition) ||
        (reflex->follows && reflex->start >= LAP_US) || !accept_effect(&reflex->opening))
        return false;
    for (uint8_t i = 0; i < reflex->count; i++)
        if (!accept_condition(&reflex->conditions[i]))
            return false;
    return engine_add_reflex(reflex);
}

static bool run_config(const Config *wanted)
{
    if (wanted->max_width_us > MAX_WIDTH_US || wanted->max_mhz > MAX_MHZ ||
        wanted->max_duration_us > MAX_DURATION_US || wanted->max_level > MAX_LEVEL ||
        wanted->debounce_us >= LAP_US || wanted->trim < TRIM_ONE - TRIM_ONE / 50 ||
        wanted->trim > TRIM_ONE + TRIM_ONE / 50)
        return false;
    config = *wanted;
    ticks_per_ks = (US_PER_KS << 27) / config.trim;
    engine_lock();
    configured = port_configure(&config);
    if (configured)
        engine_start(&config);
    engine_unlock();
    return configured;
}

static bool run(uint8_t type, uint8_t *body, uint8_t size)
{
    if (!configured) {
        if (type == NAME && size == NAME_SIZE) {
            port_write_name(body);
            return true;
        }
        return type == CONFIG && size == sizeof(Config) && run_config((Config *)body);
    }
    if (type == STEP && size == sizeof(Step))
        return accept_effect(&((Step *)body)->effect) && engine_add_step((Step *)body);
    return type == REFLEX && run_reflex((Reflex *)body, size);
}

void commands_run(uint8_t type, uint8_t *body, uint8_t size)
{
    if (run(type, body, size))
        return;
    engine_lock();
    report(REJECTED, type, 0);
    engine_unlock();
}

bool commands_configured(void) { return configured; }

void commands_reset(void)
{
    configured = false;
    engine_reset();
}
