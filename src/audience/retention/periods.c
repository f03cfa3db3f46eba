/* Periods are counted from Julian day 0, which is a Monday in November of the year -4713. */
#include "prelude.h"

#include "utils/datetime.h"

#include "audience/retention/periods.h"
#include "audience/segment/window.h"
#include "common/value.h"

BkPeriodUnit
bk_period_unit(const char *name)
{
	static const char *const names[][3] = {[BK_PERIOD_DAY] = {"day", "days", "1 day"},
										   [BK_PERIOD_WEEK] = {"week", "weeks", "1 week"},
										   [BK_PERIOD_MONTH] = {"month", "months", "1 month"}};

	for (Size unit = 0; unit < lengthof(names); unit++)
		for (Size i = 0; i < lengthof(names[unit]); i++)
			if (bk_is_word(name, names[unit][i]))
				return (BkPeriodUnit) unit;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid period \"%s\"", name),
			errhint("A period is \"day\", \"week\" or \"month\"."));
}

int32
bk_period_of(BkPeriodUnit unit, DateADT day)
{
	int year, month, day_of_month;

	Assert(!DATE_IS_NOEND(day));
	if (DATE_IS_NOBEGIN(day))
		return BK_PERIOD_BEFORE_ALL;
	if (unit != BK_PERIOD_MONTH)
		return (day + POSTGRES_EPOCH_JDATE) / (unit == BK_PERIOD_WEEK ? BK_DAYS_PER_WEEK : 1);
	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	return (year - JULIAN_MINYEAR) * MONTHS_PER_YEAR + month - 1;
}

DateADT
bk_period_start(BkPeriodUnit unit, int32 period)
{
	int julian_day =
		unit == BK_PERIOD_MONTH
			? date2j(period / MONTHS_PER_YEAR + JULIAN_MINYEAR, period % MONTHS_PER_YEAR + 1, 1)
			: period * (unit == BK_PERIOD_WEEK ? BK_DAYS_PER_WEEK : 1);

	return Max(julian_day, DATETIME_MIN_JULIAN) - POSTGRES_EPOCH_JDATE;
}
