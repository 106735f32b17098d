/* Two things cannot be measured and have to be estimated: downtime, and which dates are false.
 *
 * Downtime. Only the wall clock knows how long the host was off, and it is least reliable just
 * after a boot. Trusting it at once would let a wrong clock expire the whole history. So the steady
 * clock continues from where it stopped, and the downtime is added to the age of earlier slots only
 * after a trial period: an hour of uptime for each day of downtime, and at least ten minutes. A
 * clock that comes up a year ahead then has two weeks to be corrected, while a night's downtime is
 * counted after half an hour.
 *
 * False dates. The steady clock may miss time, as when a virtual machine is paused, but it never
 * runs ahead. True offsets can therefore only rise, and where the offset falls, the dates on one
 * side are false. The current setting of the clock is trusted, since users give times by it. Of the
 * earlier stretches, those are trusted that form the heaviest rising series up to the present (see
 * weight()). Each of the others takes the offset of a trusted stretch, from its own boot if there
 * is one. A step forward that is never reversed proves nothing, and changes no date. */
#include "store/folder/dates.h"

#include "base/clock.h"

#define SECOND_NS ((int64_t)NSEC_PER_SEC)
#define MIN_STEP_NS (SECOND_NS / 10)
#define MIN_TRIAL_NS (600 * SECOND_NS)
#define DOWNTIME_PER_TRIAL 24
/* Correcting a clock that has merely drifted does not make the earlier dates false. */
#define MIN_FALSE_NS (2 * SECOND_NS)
#define MAX_DRIFT 1e-4
#define MAX_SPAN_NS (7 * 86400 * SECOND_NS)
#define NEAR_NS (60 * SECOND_NS)
/* A clock that was kept in the wrong time zone is off by less than this. */
#define MAX_USUAL_STEP_NS (86400 * SECOND_NS)

/* Times also come from files, which may be damaged, so plus() and minus() saturate. */
static int64_t plus(int64_t a, int64_t b)
{
	int64_t sum;
	return !__builtin_add_overflow(a, b, &sum) ? sum : b < 0 ? INT64_MIN : INT64_MAX;
}

static int64_t minus(int64_t a, int64_t b)
{
	int64_t rest;
	return !__builtin_sub_overflow(a, b, &rest) ? rest : b < 0 ? INT64_MAX : INT64_MIN;
}

static bool is_step(int64_t offset_ns, int64_t other_ns)
{
	return minus(offset_ns, other_ns) > MIN_STEP_NS || minus(other_ns, offset_ns) > MIN_STEP_NS;
}

struct dates *dates_new(void)
{
	struct dates *d = g_new0(struct dates, 1);
	d->stretches = g_array_new(FALSE, FALSE, sizeof(struct dates_stretch));
	return d;
}

void dates_free(struct dates *d)
{
	if (!d)
		return;
	g_array_unref(d->stretches);
	g_free(d);
}

/* Returns the stretch at `index`. The index after the last stretch stands for the present. */
static struct dates_stretch stretch_or_present(const struct dates *d, guint index)
{
	if (index < d->stretches->len)
		return *dates_stretch(d, index);
	return (struct dates_stretch){.start_ns = d->now.steady_ns, .offset_ns = d->now.offset_ns};
}

static double span_ns(const struct dates *d, guint from, guint to)
{
	int64_t ns = minus(stretch_or_present(d, to).start_ns, dates_stretch(d, from)->start_ns);
	return (double)CLAMP(ns, 1, MAX_SPAN_NS);
}

/* A stretch weighs more the longer it lasted, and the closer its offset is to the current one. */
static double weight(const struct dates *d, guint index)
{
	double distance_ns = (double)minus(dates_stretch(d, index)->offset_ns, d->now.offset_ns);
	return span_ns(d, index, index + 1) / (NEAR_NS + ABS(distance_ns));
}

/* Returns whether both stretches can be true: the offset falls by no more than drift explains. */
static bool may_precede(const struct dates *d, guint earlier, guint later)
{
	int64_t fall_ns =
		minus(dates_stretch(d, earlier)->offset_ns, stretch_or_present(d, later).offset_ns);
	return (double)fall_ns <= MIN_FALSE_NS + MAX_DRIFT * span_ns(d, earlier, later);
}

/* Returns the index of the next boot's first stretch, or that of the present if no boot follows. */
static guint end_of_boot(const struct dates *d, guint index)
{
	do
		index++;
	while (index < d->stretches->len && dates_stretch(d, index)->after == DATES_STEP);
	return index;
}

/* Returns whether a stretch is false because the clock was set back later in the same boot, and
 * stayed so until that boot ended. The weights cannot decide this, since after a long downtime both
 * settings are about equally far from the current one. */
static bool is_overruled(const struct dates *d, guint index)
{
	guint end = end_of_boot(d, index), last = end - 1;
	if (end == d->stretches->len)
		return false;
	int64_t offset_ns = dates_stretch(d, index)->offset_ns;
	int64_t rise_ns = minus(dates_stretch(d, end)->offset_ns, offset_ns);
	bool is_back_after_boot = rise_ns >= 0 && rise_ns < MIN_TRIAL_NS;
	return !is_back_after_boot && span_ns(d, last, end) >= MIN_TRIAL_NS &&
	       !may_precede(d, index, last) &&
	       minus(offset_ns, dates_stretch(d, last)->offset_ns) < MAX_USUAL_STEP_NS;
}

/* False stretches at the end of a boot have been given the next boot's offset, which includes the
 * downtime. This gives them the offset of the last trusted stretch of their own boot instead. */
static void keep_within_boots(struct dates *d, const bool is_believed[])
{
	for (guint first = 0, end; (end = end_of_boot(d, first)) < d->stretches->len; first = end) {
		guint tail = end;
		while (tail > first && !is_believed[tail - 1])
			tail--;
		for (guint i = tail; tail > first && i < end; i++)
			dates_stretch(d, i)->true_offset_ns = dates_stretch(d, tail - 1)->offset_ns;
	}
}

static void find_true_offsets(struct dates *d)
{
	/* For each stretch, the heaviest rising series that can precede it, and that series' last
	 * stretch. */
	struct {
		double weight;
		int last;
	} before[DATES_MAX_STRETCHES + 1];
	bool may_be_true[DATES_MAX_STRETCHES], is_believed[DATES_MAX_STRETCHES] = {0};
	guint n = d->stretches->len;
	for (guint i = 0; i < n; i++)
		may_be_true[i] = !is_overruled(d, i);
	for (guint later = 0; later <= n; later++) {
		before[later].weight = 0;
		before[later].last = -1;
		for (guint i = 0; i < later; i++) {
			double total = before[i].weight + weight(d, i);
			if (may_be_true[i] && total >= before[later].weight &&
			    may_precede(d, i, later)) {
				before[later].weight = total;
				before[later].last = (int)i;
			}
		}
	}

	int64_t offset_ns = d->now.offset_ns;
	int believed = before[n].last;
	for (int i = (int)n - 1; i >= 0; i--) {
		if (i == believed) {
			offset_ns = dates_stretch(d, i)->offset_ns;
			is_believed[i] = true;
			believed = before[i].last;
		}
		dates_stretch(d, i)->true_offset_ns = offset_ns;
	}
	keep_within_boots(d, is_believed);
}

/* Returns the downtime before the boot that begins at `index`. It goes by the last clock setting of
 * that boot, because a host with no clock battery boots with the time at which it stopped. */
static int64_t downtime_before(const struct dates *d, guint index)
{
	guint end = end_of_boot(d, index);
	int64_t after_ns = end < d->stretches->len ? dates_stretch(d, end - 1)->true_offset_ns
						   : d->now.offset_ns;
	return MAX(minus(after_ns, dates_stretch(d, index - 1)->true_offset_ns), 0);
}

void dates_judge(struct dates *d)
{
	find_true_offsets(d);
	int64_t later_ns = 0;
	for (guint i = d->stretches->len; i-- > 0;) {
		struct dates_stretch *s = dates_stretch(d, i);
		s->later_downtime_ns = later_ns;
		/* If the clock is corrected after the downtime was counted, the downtime shrinks
		 * again. */
		if (i && s->after == DATES_DOWNTIME_COUNTED)
			later_ns = plus(later_ns, MIN(s->downtime_ns, downtime_before(d, i)));
	}
}

static void append(struct dates *d, struct dates_stretch stretch)
{
	if (d->stretches->len == DATES_MAX_STRETCHES) {
		/* Merge the two oldest stretches. The result has a trusted offset if either had
		 * one. */
		struct dates_stretch *first = dates_stretch(d, 0);
		first->offset_ns = first->true_offset_ns;
		g_array_remove_index(d->stretches, 1);
	}
	g_array_append_val(d->stretches, stretch);
	d->changed = true;
	dates_judge(d);
}

static void note_downtime(struct dates *d, uint64_t next_slot)
{
	uint64_t first_slot = MAX(next_slot, dates_stretch(d, d->stretches->len - 1)->first_slot);
	append(d, (struct dates_stretch){first_slot, d->now.steady_ns, d->now.offset_ns,
					 DATES_DOWNTIME_UNSURE});
}

/* Counts each downtime whose trial period is over. */
static void count_downtimes(struct dates *d)
{
	for (guint i = 1; i < d->stretches->len; i++) {
		struct dates_stretch *s = dates_stretch(d, i);
		if (s->after != DATES_DOWNTIME_UNSURE)
			continue;
		int64_t downtime_ns = downtime_before(d, i);
		if (minus(d->now.steady_ns, s->start_ns) <
		    MAX(MIN_TRIAL_NS, downtime_ns / DOWNTIME_PER_TRIAL))
			continue;
		s->after = DATES_DOWNTIME_COUNTED;
		s->downtime_ns = downtime_ns;
		d->changed = true;
		dates_judge(d);
	}
}

void dates_set_time(struct dates *d, const struct clock_reading *now, uint64_t next_slot)
{
	struct clock_reading last = d->now;
	d->now = *now;
	if (!d->stretches->len)
		return;
	if (*last.boot_id &&
	    (!g_str_equal(last.boot_id, now->boot_id) || now->steady_ns < last.steady_ns)) {
		/* This is a new boot. Shift the stretches so that the old boot ends now. Not even
		 * the uptime has certainly passed: a container has its own boot id, but the host's
		 * clock. */
		int64_t shift_ns = minus(now->steady_ns, last.steady_ns);
		for (guint i = 0; i < d->stretches->len; i++) {
			struct dates_stretch *s = dates_stretch(d, i);
			s->start_ns = plus(s->start_ns, shift_ns);
			s->offset_ns = minus(s->offset_ns, shift_ns);
			s->true_offset_ns = minus(s->true_offset_ns, shift_ns);
		}
		note_downtime(d, next_slot);
	} else if (is_step(last.offset_ns, now->offset_ns)) {
		d->changed = true;
		dates_judge(d);
	}
	count_downtimes(d);
}

void dates_adopt(struct dates *d, int64_t seen_wall_ns, uint64_t next_slot)
{
	int64_t offset_ns = MIN(minus(seen_wall_ns, d->now.steady_ns), d->now.offset_ns);
	append(d, (struct dates_stretch){0, INT64_MIN, offset_ns});
	note_downtime(d, next_slot);
}

void dates_note_slot(struct dates *d, uint64_t number, int64_t start_wall_ns, int64_t offset_ns)
{
	const struct dates_stretch *last =
		d->stretches->len ? dates_stretch(d, d->stretches->len - 1) : NULL;
	if (!last || is_step(last->offset_ns, offset_ns))
		append(d, (struct dates_stretch){last ? MAX(number, last->first_slot) : 0,
						 minus(start_wall_ns, offset_ns), offset_ns});
}

/* Returns the index of the stretch that holds the slot. The list must not be empty. */
static guint find_stretch(const struct dates *d, uint64_t number)
{
	guint index = d->stretches->len - 1;
	while (index && dates_stretch(d, index)->first_slot > number)
		index--;
	return index;
}

int64_t dates_steady_ns(const struct dates *d, uint64_t number, int64_t wall_ns)
{
	if (!d->stretches->len)
		return wall_ns;
	guint index = find_stretch(d, number);
	const struct dates_stretch *s = dates_stretch(d, index);
	/* Whatever its date, a slot was recorded within its stretch. */
	int64_t time_ns = MAX(minus(wall_ns, s->offset_ns), s->start_ns);
	time_ns = minus(time_ns, s->later_downtime_ns);
	if (index + 1 == d->stretches->len)
		return time_ns;
	return MIN(time_ns, minus(s[1].start_ns, s[1].later_downtime_ns));
}

int64_t dates_correction_ns(const struct dates *d, uint64_t number)
{
	if (!d->stretches->len)
		return 0;
	const struct dates_stretch *s = dates_stretch(d, find_stretch(d, number));
	return minus(s->true_offset_ns, s->offset_ns);
}

int64_t dates_disorder_ns(const struct dates *d)
{
	int64_t most_ns = 0, highest_ns = INT64_MIN;
	for (guint i = 0; i < d->stretches->len; i++) {
		int64_t offset_ns = dates_stretch(d, i)->true_offset_ns;
		highest_ns = MAX(highest_ns, offset_ns);
		most_ns = MAX(most_ns, minus(highest_ns, offset_ns));
	}
	return most_ns;
}
