/* Levels are judged one slot at a time. The mix of functions is judged over runs of slots, because
 * one slot may have too few samples to prove a modest change.
 *
 * Each function gives two "features": its total time and its self time, as shares of a slot's time.
 * A first pass over a random selection of slots learns each feature's median share and its
 * variation. From these comes a ceiling, the highest share that would still be normal if there were
 * no sampling noise. A second pass joins consecutive slots in which the feature is high into a run,
 * pools the run's samples, and tests them against the ceiling. If the run is significantly above
 * it, all of its slots are marked as having a new mix. */
#include "query/explain/unusual.h"

#include <math.h>

#include "query/costs/comparison.h"

/* A level is unusual only if it differs from the usual level by a fraction of that level (MIN_RISE
 * or MIN_FALL) plus MIN_LEVEL_POINTS percent of a core. The difference must also amount to
 * MIN_LEVEL_PERIODS sampling periods of time. */
#define MIN_LEVEL_POINTS 5.0
#define MIN_LEVEL_PERIODS 5.0
#define MIN_RISE 0.3
#define MIN_FALL 0.45
/* A function's share of a slot must grow by at least this much to be unusual. */
#define MIN_SHARE_RISE 0.05
/* The usual mix is learned from a random selection of about this many slots, if there are more. */
#define MAX_REFERENCE_SLOTS 1024
/* The standard deviation of a normal distribution, in median absolute deviations. */
#define SIGMA_PER_MAD 1.4826

/* A function's total time (2 * index) or its self time (2 * index + 1), as a share of a slot. */
struct feature {
	GArray *shares; /* The nonzero shares in the reference slots, or NULL if there are none. */
	double usual;
	double ceiling;   /* The highest share that is normal, leaving sampling noise aside. */
	double threshold; /* Consecutive slots above this share form a run, tested as a whole. */
	size_t run_first, run_end;
	double run_ticks, run_all_ticks;
	double slot_ns;
	/* One more than the index of the last hit that was added to slot_ns. It makes a recursive
	 * function count once for each sample. */
	size_t counted_for;
};

struct judge {
	const struct profile *profile;
	struct unusual *result;
	struct feature *features;
	GArray *touched; /* The indexes of the features that occur in the current slot. */
	/* The thresholds of significance. A longer range has more chances of a false positive, so
	 * both grow with the number of slots. In a short range the estimate of the spread is itself
	 * uncertain, so min_sigmas is raised there too. */
	double min_sigmas, min_deviance;
};

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

/* Sorts the array and returns its median. Of two middle values it takes the lower, so that the
 * result is always a value that occurs. */
static double median_of(GArray *values)
{
	g_array_sort(values, compare_doubles);
	return values->len ? g_array_index(values, double, (values->len - 1) / 2) : 0;
}

struct spread spread_of(GArray *values)
{
	double median = median_of(values);
	for (guint i = 0; i < values->len; i++)
		g_array_index(values, double, i) = fabs(g_array_index(values, double, i) - median);
	return (struct spread){median, SIGMA_PER_MAD * median_of(values)};
}

static const struct profile_slot *slot_at(const struct judge *j, size_t index)
{
	return profile_slot(j->profile, j->result->first + index);
}

/* Returns the time that one sample of the slot stands for, including the host's weight. */
static double tick_ns(const struct profile_slot *slot)
{
	return (double)MAX(slot->summary.period_ns, 1) *
	       (double)slot_summary_weight(&slot->summary);
}

static void measure_levels(struct judge *j, bool by_samples)
{
	for (size_t i = 0; i < j->result->n_slots; i++) {
		const struct profile_slot *slot = slot_at(j, i);
		const struct slot_summary *s = &slot->summary;
		if (!s->active_ns || s->active_ns < s->duration_ns / 2)
			continue;
		uint64_t time_ns = by_samples ? slot->time_ns / slot_summary_weight(s) : s->cpu_ns;
		j->result->judgements[i] = (struct judgement){
			VERDICT_USUAL, .level = 100 * (double)time_ns / (double)s->active_ns};
		j->result->n_active++;
	}
}

/* Returns true if sampling noise alone could turn the usual level into `level`. This is a deviance
 * test on a Poisson count. `n_ticks` is the number of samples that one busy core would give. */
static bool is_sampling_noise(const struct judge *j, double n_ticks, double level)
{
	double expected = fmax(n_ticks * j->result->usual_level / 100, 1),
	       n = n_ticks * level / 100;
	return 2 * ((n > 0 ? n * log(n / expected) : 0) - n + expected) < j->min_deviance;
}

static void judge_levels(struct judge *j, bool by_samples)
{
	struct unusual *u = j->result;
	g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(double));
	for (size_t i = 0; i < u->n_slots; i++)
		if (u->judgements[i].verdict)
			g_array_append_val(levels, u->judgements[i].level);
	struct spread usual = spread_of(levels);
	u->usual_level = usual.median;

	for (size_t i = 0; i < u->n_slots && u->n_active >= UNUSUAL_MIN_SLOTS; i++) {
		struct judgement *slot = &u->judgements[i];
		const struct slot_summary *s = &slot_at(j, i)->summary;
		double n_ticks = (double)s->active_ns / (double)MAX(s->period_ns, 1);
		double off = fabs(slot->level - usual.median);
		bool is_high = slot->level > usual.median;
		if (!slot->verdict || off / 100 * n_ticks < MIN_LEVEL_PERIODS ||
		    off < (is_high ? MIN_RISE : MIN_FALL) * usual.median + MIN_LEVEL_POINTS ||
		    off < j->min_sigmas * usual.sigma ||
		    (by_samples && is_sampling_noise(j, n_ticks, slot->level)))
			continue;
		slot->verdict = is_high ? VERDICT_HIGH : VERDICT_LOW;
		slot->excess = off;
	}
}

static void count_hit(struct judge *j, uint32_t index, size_t hit, double weight_ns)
{
	struct feature *f = &j->features[index];
	if (f->counted_for == hit + 1)
		return;
	if (!f->counted_for)
		g_array_append_val(j->touched, index);
	f->counted_for = hit + 1;
	f->slot_ns += weight_ns;
}

/* Lists the slot's features in `touched`, and sets the slot_ns of each. */
static void count_slot(struct judge *j, const struct profile_slot *slot)
{
	const struct profile *p = j->profile;
	for (guint i = 0; i < j->touched->len; i++) {
		struct feature *f = &j->features[g_array_index(j->touched, uint32_t, i)];
		f->counted_for = 0;
		f->slot_ns = 0;
	}
	g_array_set_size(j->touched, 0);
	for (size_t i = 0; i < slot->n_samples; i++) {
		const struct hit *hit = profile_hit(p, slot->first_hit + i);
		for (uint32_t s = hit->stack; s; s = profile_stack(p, s)->parent) {
			uint32_t function = profile_frame(p, profile_stack(p, s)->frame)->function;
			count_hit(j, 2 * function, i, hit->weight_ns);
			if (s == hit->stack)
				count_hit(j, 2 * function + 1, i, hit->weight_ns);
		}
	}
}

static void set_limits(const struct judge *j, struct feature *f, guint n_slots, double n_ticks)
{
	struct spread usual = {0};
	if (f->shares && f->shares->len >= n_slots / 2)
		usual = spread_of(g_array_set_size(f->shares, n_slots));
	g_clear_pointer(&f->shares, g_array_unref);

	/* `noise` is the variance that sampling alone gives a share. The rest of the observed
	 * variance is the program's own, and `own_sigma` is its standard deviation. */
	double noise = usual.median * (1 - usual.median) / n_ticks;
	double own_sigma = sqrt(fmax(usual.sigma * usual.sigma - noise, 0));
	/* The median of a small count can lie below its mean, by up to ln 2. */
	f->usual = usual.median;
	f->ceiling = usual.median + M_LN2 / n_ticks + MIN_SHARE_RISE + j->min_sigmas * own_sigma;
	f->threshold = fmax(f->ceiling, usual.median + 2.5 * sqrt(fmax(noise, 0)));
}

static bool has_mix(const struct judge *j, size_t index)
{
	return j->result->judgements[index].verdict && slot_at(j, index)->time_ns;
}

/* Sets the usual share and the limits of every feature. Returns false if too few slots have
 * samples. */
static bool learn_usual_mix(struct judge *j)
{
	/* Slots are chosen at random, since a fixed stride could be in step with periodic work. */
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GArray) ticks = g_array_new(FALSE, FALSE, sizeof(double));
	size_t n_candidates = 0;
	for (size_t i = 0; i < j->result->n_slots; i++)
		n_candidates += has_mix(j, i);
	for (size_t i = 0; i < j->result->n_slots; i++) {
		if (!has_mix(j, i) ||
		    g_rand_double(random) * (double)n_candidates > MAX_REFERENCE_SLOTS)
			continue;
		const struct profile_slot *slot = slot_at(j, i);
		double n_ticks = fmax((double)slot->time_ns / tick_ns(slot), 1);
		g_array_append_val(ticks, n_ticks);
		count_slot(j, slot);
		for (guint t = 0; t < j->touched->len; t++) {
			struct feature *f = &j->features[g_array_index(j->touched, uint32_t, t)];
			double share = f->slot_ns / (double)slot->time_ns;
			f->shares = f->shares ?: g_array_new(FALSE, TRUE, sizeof(double));
			g_array_append_val(f->shares, share);
		}
	}
	double n_ticks = fmax(median_of(ticks), 1);
	for (guint i = 0; i < 2 * j->profile->functions->len; i++)
		set_limits(j, &j->features[i], ticks->len, n_ticks);
	return ticks->len >= UNUSUAL_MIN_SLOTS;
}

/* Tests the feature's current run against its ceiling, marks the run's slots if it is significantly
 * higher, and resets the run's counts. */
static void end_run(struct judge *j, struct feature *f)
{
	double ticks = fmin(f->run_ticks, f->run_all_ticks);
	if (ticks > 0 &&
	    comparison_deviance(ticks, f->run_all_ticks, f->ceiling) >= j->min_deviance)
		for (size_t i = f->run_first; i < f->run_end; i++) {
			struct judgement *slot = &j->result->judgements[i];
			slot->has_new_mix = true;
			slot->excess = fmax(slot->excess,
					    (ticks / f->run_all_ticks - f->usual) * slot->level);
			if (slot->verdict == VERDICT_USUAL)
				slot->verdict = VERDICT_MIX;
		}
	f->run_ticks = f->run_all_ticks = 0;
}

static void judge_mix(struct judge *j, size_t index)
{
	const struct profile_slot *slot = slot_at(j, index);
	count_slot(j, slot);
	for (guint t = 0; t < j->touched->len; t++) {
		struct feature *f = &j->features[g_array_index(j->touched, uint32_t, t)];
		if (f->threshold >= 1 || f->slot_ns <= f->threshold * (double)slot->time_ns)
			continue;
		if (f->run_end != index) {
			end_run(j, f);
			f->run_first = index;
		}
		f->run_end = index + 1;
		f->run_ticks += f->slot_ns / tick_ns(slot);
		f->run_all_ticks += (double)slot->time_ns / tick_ns(slot);
	}
}

static void judge_mixes(struct judge *j, struct reply *reply)
{
	guint n_features = 2 * j->profile->functions->len;
	g_autofree struct feature *features = g_new0(struct feature, n_features);
	g_autoptr(GArray) touched = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	j->features = features;
	j->touched = touched;
	if (!learn_usual_mix(j))
		return;
	for (size_t i = 0; i < j->result->n_slots; i++) {
		reply_progress(reply, "Comparing slots", i, j->result->n_slots);
		if (has_mix(j, i))
			judge_mix(j, i);
	}
	for (guint i = 0; i < n_features; i++)
		end_run(j, &features[i]);
}

struct unusual *unusual_new(const struct profile *p, size_t first, size_t n_slots, bool by_samples,
			    struct reply *reply)
{
	struct unusual *u = g_new(struct unusual, 1);
	*u = (struct unusual){first, n_slots, .judgements = g_new0(struct judgement, n_slots)};
	struct judge j = {
		.profile = p,
		.result = u,
		.min_sigmas = sqrt(2 * log(100.0 * (double)n_slots)) * (1 + 6 / (double)n_slots),
		.min_deviance = 2 * log(1000.0 * (double)n_slots),
	};
	measure_levels(&j, by_samples);
	judge_levels(&j, by_samples);
	judge_mixes(&j, reply);
	return u;
}

void unusual_free(struct unusual *u)
{
	if (!u)
		return;
	g_free(u->judgements);
	g_free(u);
}
