package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.owner.DeferredCloser;
import dev.hawser.internal.owner.Owner;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A loop's RDMA-CM channel: it passes each event to the owner of its id, and owns the listeners. */
final class CmEvents extends Owner {
    /** The owner of an id. */
    interface User {
        void onEvent(CmEvent event);

        /** No further event will come, so the id must be closed. */
        void fail(String cause);
    }

    private static final int EVENTS_PER_TURN = 32;

    private final Devices devices;
    private final Map<CmId, User> users = new LinkedHashMap<>();

    /**
     * Every open id has a hold on this closer, so the channel outlives an id whose close is blocked on another thread.
     */
    private final DeferredCloser channelCloser = new DeferredCloser();

    private final CmChannel channel;
    private Poller.@Nullable Watch watch;
    private String failure = "the RDMA-CM channel was closed";
    private boolean touched = true;

    /** Takes ownership of {@code channel}. */
    CmEvents(Devices devices, CmChannel channel) {
        super(devices.loop(), "cm-channel");
        this.devices = devices;
        this.channel = channel;
    }

    void watch() throws FabricException {
        watch = loop().poller().watch(channel, Poller.READABLE, _ -> guarded(this::read));
    }

    CmChannel channel() {
        return channel;
    }

    /**
     * Starts to pass an id's events to {@code user}. Returns an action that the user must run, on any thread, after
     * closing the id.
     */
    Runnable enrol(CmId id, User user) {
        users.put(id, user);
        channelCloser.hold();
        return channelCloser::letGo;
    }

    void forget(CmId id) {
        users.remove(id);
        touched = true;
        devices.changed();
    }

    /**
     * Returns the shared listener for an address and traffic class, opening one if needed. The caller must call
     * {@link CmListener#hold} at once, because the listener closes only when its last hold is released.
     */
    CmListener listener(InetAddress address, int trafficClass) throws FabricException {
        for (CmListener listener : children(CmListener.class)) {
            if (listener.serves(address, trafficClass)) {
                return listener;
            }
        }
        for (int attempt = 1; ; attempt++) {
            CmListener listener = adopt(new CmListener(this, address, trafficClass));
            try {
                listener.open();
                return listener;
            } catch (RuntimeException | Error e) {
                listener.close();
                throw e;
            } catch (FabricException e) {
                listener.close();
                if (e.errno() != Errno.EADDRINUSE || attempt == CmSetup.PORT_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    /**
     * Rejects a connect request that nobody waits for, and closes its id. If the reject fails, closing the id still
     * refuses the request, with a less clear reason.
     */
    void refuse(CmId request) {
        try {
            request.reject(new byte[0]);
        } catch (FabricException | RuntimeException | Error e) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "could not reject a connect request: " + e.getMessage());
        } finally {
            DeferredCloser.closeOrReport(request);
        }
    }

    /** Closes the channel if it went unused since the last call. Returns whether the next call may close it. */
    boolean trim() {
        if (users.isEmpty() && !touched) {
            close();
        }
        touched = false;
        return isOpen() && users.isEmpty();
    }

    @Override
    protected void stop() {
        List.copyOf(users.values()).forEach(user -> user.fail(failure));
    }

    @Override
    protected void release() throws FabricException {
        if (watch != null) {
            watch.close();
        }
        channelCloser.close(channel);
    }

    private void read() {
        try {
            CmEvent event;
            for (int i = 0;
                    i < EVENTS_PER_TURN && isOpen() && (event = channel().nextEvent()) != null;
                    i++) {
                boolean request = event.kind() == CmEvent.Kind.CONNECT_REQUEST;
                User user = users.get(request ? event.listener() : event.id());
                if (user != null) {
                    user.onEvent(event);
                } else if (request) {
                    refuse(event.id());
                }
            }
        } catch (FabricException | RuntimeException | Error e) {
            failure = RdmaUnavailableException.from(e, loop()).reason();
            close();
        }
    }
}
