/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Atomic operations. Memory is sequentially consistent; another task may run before each. */
#ifndef SHIM_LINUX_ATOMIC_H
#define SHIM_LINUX_ATOMIC_H

extern u32 shim_preemption;
void shim_maybe_preempt(void);

static inline void shim_preempt(void)
{
	if (shim_preemption)
		shim_maybe_preempt();
}

#define smp_mb			shim_preempt
#define smp_rmb			shim_preempt
#define smp_wmb			shim_preempt
#define smp_mb__before_atomic	shim_preempt
#define smp_mb__after_atomic	shim_preempt
#define smp_acquire__after_ctrl_dep shim_preempt
/* Like the barriers, this only lets another task run. */
#define smp_load_acquire(place)	(shim_preempt(), READ_ONCE(*(place)))
/* Likewise. */
#define smp_store_release(place, value) (shim_preempt(), WRITE_ONCE(*(place), value))
/* Likewise, on either side. */
#define smp_store_mb(place, value) (shim_preempt(), WRITE_ONCE(place, value), shim_preempt())

#define xchg(place, value) ({							\
	typeof(*(place)) _new = (value), _old = (shim_preempt(), *(place));	\
	*(place) = _new;							\
	_old;									\
})

#define cmpxchg(place, expected, value) ({					\
	typeof(*(place)) _found = (shim_preempt(), *(place));			\
	if (_found == (expected))						\
		*(place) = (value);						\
	_found;									\
})

#define try_cmpxchg(place, expected, value) ({					\
	typeof(*(place)) _wanted = *(expected);					\
	*(expected) = cmpxchg(place, _wanted, value);				\
	*(expected) == _wanted;							\
})

typedef struct { s32 counter; } atomic_t;
typedef struct { s64 counter; } atomic64_t;
typedef struct { s32 refs; } refcount_t;

#define ATOMIC_INIT(value)	{ value }
#define atomic_read(v)		READ_ONCE((v)->counter)
#define atomic_set(v, value)	WRITE_ONCE((v)->counter, value)
#define atomic_add_return(n, v)	({ shim_preempt(); (v)->counter += (n); })
#define atomic_add(n, v)	((void)atomic_add_return(n, v))
#define atomic_sub(n, v)	atomic_add(-(n), v)
#define atomic_inc(v)		atomic_add(1, v)
#define atomic_dec(v)		atomic_add(-1, v)
#define atomic_inc_return(v)	atomic_add_return(1, v)
#define atomic_dec_return(v)	atomic_add_return(-1, v)
#define atomic_dec_and_test(v)	(!atomic_dec_return(v))
#define atomic_xchg(v, value)	xchg(&(v)->counter, value)
/* Memory is sequentially consistent here, so there is nothing to order. */
#define atomic_read_acquire(v)	smp_load_acquire(&(v)->counter)
#define atomic_inc_return_release atomic_inc_return
#define atomic64_read		atomic_read
#define atomic64_set		atomic_set
#define atomic64_inc		atomic_inc
#define atomic64_inc_return	atomic_inc_return

static inline bool atomic_add_unless(atomic_t *v, int n, int unless)
{
	shim_preempt();
	if (v->counter == unless)
		return false;
	v->counter += n;
	return true;
}

#define REFCOUNT_INIT(value)	{ value }
#define refcount_set(r, value)	WRITE_ONCE((r)->refs, value)
#define refcount_read(r)	((unsigned int)READ_ONCE((r)->refs))

static inline bool refcount_inc_not_zero(refcount_t *r)
{
	shim_preempt();
	return r->refs > 0 && ++r->refs;
}

static inline void refcount_inc(refcount_t *r)
{
	if (!refcount_inc_not_zero(r))
		shim_fail("a reference is taken to an object that has none");
}

static inline bool refcount_dec_and_test(refcount_t *r)
{
	shim_preempt();
	if (r->refs <= 0)
		shim_fail("a reference is dropped twice");
	return !--r->refs;
}

static inline void refcount_dec(refcount_t *r)
{
	if (refcount_dec_and_test(r))
		shim_fail("the last reference is dropped without freeing");
}

#define set_bit(bit, map)	(shim_preempt(), __set_bit(bit, map))
#define clear_bit(bit, map)	(shim_preempt(), __clear_bit(bit, map))
#define test_and_set_bit(bit, map) (shim_preempt(), test_bit(bit, map) || (__set_bit(bit, map), 0))
#define test_and_clear_bit(bit, map) \
	(shim_preempt(), test_bit(bit, map) && (__clear_bit(bit, map), 1))

#endif
