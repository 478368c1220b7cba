package dev.hawser.netty;

import dev.hawser.spi.eventloop.EmbeddedNode;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoEventLoopGroup;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoHandle;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs Hawser's engine on a Netty event loop, which owns the engine. Netty calls {@link #wakeup} and
 * {@link #isCompatible} from any thread, and the rest on that loop.
 */
final class EngineHandler implements IoHandler {
    /** Whether Netty has the methods for reporting the time spent on I/O, which came in 4.2.5. */
    private static final boolean CAN_REPORT_TIME = Stream.of(IoHandlerContext.class.getMethods())
            .anyMatch(method -> method.getName().equals("shouldReportActiveIoTime"));

    final EmbeddedNode host;
    final PlainServers plainServers = new PlainServers();

    /** The closes that the loop has to finish before it ends. */
    final Set<Linger> lingering = new LinkedHashSet<>();

    private final ThreadAwareExecutor executor;
    private final Set<Attachment> attached = new LinkedHashSet<>();
    private final Queue<Runnable> ready = new ArrayDeque<>();
    private @Nullable Datagrams datagrams;
    private @Nullable Packer packer;
    private long wakeByNs;

    EngineHandler(ThreadAwareExecutor executor, EmbeddedNode host) {
        this.executor = executor;
        this.host = host;
    }

    static boolean isUsedBy(EventLoopGroup group) {
        return group instanceof IoEventLoopGroup io && io.isCompatible(Attachment.class);
    }

    @Override
    public void initialize() {
        host.enter();
    }

    @Override
    public int run(IoHandlerContext context) {
        long nowNs = host.tick();
        boolean idle = ready.isEmpty() && (datagrams == null || !datagrams.isReady());
        host.turn(idle && context.canBlock() ? longestSleepNs(nowNs, context.delayNanos(nowNs)) : 0);
        boolean timed = CAN_REPORT_TIME && context.shouldReportActiveIoTime();
        long startNs = timed ? host.tick() : 0;
        int count = runReady();
        if (datagrams != null && datagrams.isReady()) {
            datagrams.serve();
            count++;
        }
        if (timed) {
            context.reportActiveIoTime(host.tick() - startNs);
        }
        return count;
    }

    /**
     * Finishes the channels' closes. That must happen here, because Netty runs its queued tasks once more after this
     * method, but not after {@link #destroy}.
     */
    @Override
    public void prepareToDestroy() {
        host.beginShutdown();
        List.copyOf(attached).forEach(Attachment::close);
        if (datagrams != null) {
            datagrams.closeChannels();
        }
        while (!lingering.isEmpty()) {
            List.copyOf(lingering).forEach(linger -> host.guarded(linger::advance));
            if (ready.isEmpty()) {
                host.shutdownTurn();
            }
            runReady();
        }
    }

    @Override
    public void destroy() {
        // One of the loop's last tasks may have registered a channel.
        prepareToDestroy();
        if (datagrams != null) {
            host.guarded(datagrams::close);
        }
        host.close();
    }

    @Override
    public IoRegistration register(IoHandle handle) throws IOException {
        if (handle instanceof NioIoHandle nio) {
            Datagrams.check(nio);
            datagrams = datagrams != null ? datagrams : new Datagrams(this);
            return datagrams.register(nio);
        }
        if (!(handle instanceof Attachment attachment)) {
            throw new IllegalArgumentException(handle.getClass().getName() + " is not one of Hawser's channels");
        }
        host.enter();
        attached.add(attachment);
        return new Registration(attachment);
    }

    @Override
    public void wakeup() {
        if (!inLoop()) {
            host.wakeUp();
        }
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return handleType == Attachment.class || NioIoHandle.class.isAssignableFrom(handleType);
    }

    boolean inLoop() {
        return executor.isExecutorThread(Thread.currentThread());
    }

    Packer packer() {
        packer = packer != null ? packer : new Packer();
        return packer;
    }

    /** Runs a channel's work after the engine's turn. */
    void enqueue(Runnable work) {
        ready.add(work);
    }

    /**
     * Runs the work that is queued now. Work that is queued meanwhile waits until Netty's tasks and the engine have had
     * their turns.
     */
    private int runReady() {
        int count = ready.size();
        for (int i = 0; i < count; i++) {
            host.guarded(ready.remove());
        }
        return count;
    }

    /**
     * Returns how long the engine may sleep. With no task scheduled, Netty always allows one second from now, which
     * is a new deadline in every turn. Keeping the previous deadline while it is still allowed saves setting a
     * timer each time.
     */
    private long longestSleepNs(long nowNs, long allowedNs) {
        long leftNs = wakeByNs - nowNs;
        if (leftNs > 0 && leftNs <= allowedNs) {
            return leftNs;
        }
        wakeByNs = nowNs + allowedNs;
        return allowedNs;
    }

    private final class Registration implements IoRegistration {
        private final Attachment attachment;

        Registration(Attachment attachment) {
            this.attachment = attachment;
        }

        @Override
        @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Netty's signature.
        public <T> T attachment() {
            return (T) EngineHandler.this;
        }

        @Override
        public long submit(IoOps ops) {
            throw new UnsupportedOperationException("Hawser's channels call the engine directly");
        }

        @Override
        public boolean isValid() {
            return attached.contains(attachment);
        }

        @Override
        public boolean cancel() {
            return attached.remove(attachment);
        }
    }
}
