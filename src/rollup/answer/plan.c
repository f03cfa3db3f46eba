/* One description of each struct serves to pack it and to unpack it. */
#include "prelude.h"

#include "rollup/answer/plan.h"
#include "scan/node/columns.h"

typedef struct Packing
{
	bool unpacks;
	List *numbers;
	List *expressions;
	int numbers_read;
	int expressions_read;
} Packing;

static int
move_number(Packing *packing, int number)
{
	if (packing->unpacks)
		return list_nth_int(packing->numbers, packing->numbers_read++);
	packing->numbers = lappend_int(packing->numbers, number);
	return number;
}

static void *
move_expression(Packing *packing, void *expression)
{
	if (packing->unpacks)
		return list_nth(packing->expressions, packing->expressions_read++);
	packing->expressions = lappend(packing->expressions, expression);
	return expression;
}

#define NUMBER(field) ((field) = move_number(packing, (int) (field)))
#define EXPRESSION(field) ((field) = move_expression(packing, field))

static List *
move_numbers(Packing *packing, const List *numbers)
{
	List *moved = NIL;

	for (int i = 0, count = move_number(packing, list_length(numbers)); i < count; i++)
		moved =
			lappend_int(moved, move_number(packing, numbers != NIL ? list_nth_int(numbers, i) : 0));
	return moved;
}

static List *
move_items(Packing *packing, List *items, Size size, void (*move)(Packing *, void *))
{
	for (int i = 0, count = move_number(packing, list_length(items)); i < count; i++)
	{
		if (packing->unpacks)
			items = lappend(items, palloc0(size));
		move(packing, list_nth(items, i));
	}
	return items;
}

static void
move_answer(Packing *packing, void *item)
{
	BkAnswer *answer = item;

	NUMBER(answer->kind);
	EXPRESSION(answer->call);
	NUMBER(answer->width);
	NUMBER(answer->dictionary);
	NUMBER(answer->names_dictionary);
}

static void
move_term(Packing *packing, void *item)
{
	BkTerm *term = item;

	NUMBER(term->answer);
	NUMBER(term->measure);
	NUMBER(term->is_numeric);
}

static void
move_work(Packing *packing, BkRowWork *work)
{
	EXPRESSION(work->columns);
	EXPRESSION(work->conditions);
	EXPRESSION(work->join_values);
	EXPRESSION(work->keys);
	EXPRESSION(work->terms);
}

static void
move_time(Packing *packing, BkTimePlan *time)
{
	NUMBER(time->column);
	NUMBER(time->type);
	EXPRESSION(time->cuts);
	EXPRESSION(time->safe_conditions);
	EXPRESSION(time->lower_bounds);
	EXPRESSION(time->upper_bounds);
	NUMBER(time->bucket_key);
	EXPRESSION(time->bucket);
}

static void
move_reading(Packing *packing, void *item)
{
	BkReadingPlan *reading = item;
	List *shapes = NIL;

	NUMBER(reading->rollup);
	NUMBER(reading->stamp);
	NUMBER(reading->reads_children);
	NUMBER(reading->skips_null);
	reading->equalities = move_numbers(packing, reading->equalities);
	reading->answers = move_items(packing, reading->answers, sizeof(BkAnswer), move_answer);
	reading->terms = move_items(packing, reading->terms, sizeof(BkTerm), move_term);
	move_work(packing, &reading->groups);
	move_work(packing, &reading->rows);
	reading->column_numbers = move_numbers(packing, reading->column_numbers);
	EXPRESSION(reading->key_values);
	for (int i = 0; i < list_length(reading->key_values); i++)
		shapes = lappend(
			shapes,
			move_numbers(packing, packing->unpacks ? NIL : list_nth(reading->key_shapes, i)));
	reading->key_shapes = shapes;
	move_time(packing, &reading->time);
	NUMBER(reading->op);
	NUMBER(reading->matches_null);
	NUMBER(reading->keeps_unmatched);
}

static void
move_dimension(Packing *packing, void *item)
{
	BkDimensionPlan *dimension = item;

	NUMBER(dimension->type);
	NUMBER(dimension->equality);
	EXPRESSION(dimension->value);
}

static void
move_plan(Packing *packing, BkAnswerPlan *plan)
{
	move_reading(packing, plan->main);
	plan->dimensions =
		move_items(packing, plan->dimensions, sizeof(BkDimensionPlan), move_dimension);
	plan->partners = move_items(packing, plan->partners, sizeof(BkReadingPlan), move_reading);
	NUMBER(plan->witness);
	EXPRESSION(plan->listed);
	EXPRESSION(plan->having);
	EXPRESSION(plan->target);
}

void
bk_pack_answer_plan(BkAnswerPlan *plan, List **numbers, List **expressions)
{
	Packing packing = {0};

	move_plan(&packing, plan);
	*numbers = packing.numbers;
	*expressions = packing.expressions;
}

BkAnswerPlan *
bk_unpack_answer_plan(const CustomScan *node)
{
	BkAnswerPlan *plan = palloc0(sizeof(BkAnswerPlan));

	plan->main = palloc0(sizeof(BkReadingPlan));
	move_plan(&(Packing){true, node->custom_private,
						 .expressions = (List *) bk_from_placeholders((Node *) node->custom_exprs)},
			  plan);
	return plan;
}
