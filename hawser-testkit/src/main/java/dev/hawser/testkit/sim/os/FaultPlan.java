package dev.hawser.testkit.sim.os;

import java.util.concurrent.atomic.AtomicBoolean;

/** Decides which of a process's fabric calls fail. It is asked once for each call, before the call has any effect. */
@FunctionalInterface
public interface FaultPlan {
    FaultPlan NONE = _ -> false;

    boolean fails(Call call);

    /** Fails every call of one kind. */
    static FaultPlan always(Call failing) {
        return call -> call == failing;
    }

    /** Fails the next call of one kind. */
    static FaultPlan once(Call failing) {
        AtomicBoolean spent = new AtomicBoolean();
        return call -> call == failing && !spent.getAndSet(true);
    }
}
