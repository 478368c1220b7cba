package dev.hawser.bench.engine;

import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Field;
import java.util.List;

/**
 * The real binding's own part of a post and a poll. It opens a real queue pair, and then replaces the provider's functions
 * with one that only returns 0. Its handles end with the process.
 */
public final class Binding {
    private final CompletionQueue completions;
    private final QueuePairHandle queuePair;

    public Binding() throws FabricException, ReflectiveOperationException {
        Verbs verbs = LinuxFabric.open().verbs();
        DeviceContext context = verbs.open(verbs.deviceNames().getFirst());
        completions = context.createChannel().createQueue(64, 0);
        queuePair = context.allocateDomain().createQueuePair(completions, new QueuePairShape(32, 16, 2, 0));
        MemorySegment returnsZero = Linker.nativeLinker().defaultLookup().findOrThrow("pthread_mutexattr_destroy");
        for (String name : List.of("postSend", "pollCq")) {
            Field function = context.getClass().getDeclaredField(name);
            function.setAccessible(true);
            function.set(context, returnsZero);
        }
    }

    /** Builds the work request for one short SEND, and posts it. */
    public void post() throws FabricException {
        queuePair.postSend(1, QueuePairHandle.INLINE, 4096, 88, 1);
    }

    /** Polls an empty queue. */
    public void poll() throws FabricException {
        var _ = completions.poll();
    }
}
