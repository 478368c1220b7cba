package dev.hawser.internal.remote;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.Domain;
import dev.hawser.internal.memory.RegionRegistration;
import dev.hawser.internal.memory.RegionState;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.BoundWindow;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.rdma.TargetQueuePair;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The queue pair through which the peer's device reaches this end's memory, and the keys that are valid on it. A key is
 * bound when the peer first asks for it: either as a memory window on this queue pair, or as a registration of just the
 * exposed range in this queue pair's own protection domain. One queue pair cannot have both kinds, because windows need
 * the shared domain, where a range's key would be valid for every peer. So when a window cannot cover some memory, this
 * channel closes, and the next one registers ranges.
 *
 * <p>On hardware, no access gets through once a window is invalidated or a range is deregistered, so a revocation
 * disturbs nothing else. A software device may still be copying at that point, and on any device a bind may be half
 * done. In those two cases a revocation destroys the queue pair.
 */
final class TargetChannel extends OneSidedChannel<TargetQueuePair> {
    /** The unanswered {@link Service.Bind}s that a peer may have. */
    static final int MAX_BINDS = 64;

    private static final int MAX_SPARE_WINDOWS = 64;

    /**
     * Invalidations are posted only up to this many outstanding requests, so that the send queue has room for a bind.
     */
    private static final int MAX_POSTED = QueuePair.SEND_DEPTH / 2;

    /**
     * How long an invalidation may take; it does not depend on the peer. After that, the queue pair is destroyed to cut
     * off access.
     */
    private static final long INVALIDATION_NS = 200_000_000;

    /**
     * {@code key} is the window or the range's registration, or null if the loop serves every access through messages.
     */
    private record Binding(@Nullable Owner key, Service.Bound answer) {}

    private record Invalidation(ExposureState exposed, BoundWindow window) {}

    private final Target target;
    private final Control.Offer offer;
    private final Signal progress = signal(this::progress);
    private final Timer invalidationDeadline = timer(this::onInvalidationDeadline);
    private final Queue<Long> requestedKeys = new ArrayDeque<>();
    private final Queue<Invalidation> invalidations = new ArrayDeque<>();
    private final Queue<BoundWindow> spareWindows = new ArrayDeque<>();

    /** The action to run when each request in the send queue completes, in order. */
    private final Queue<Runnable> posted = new ArrayDeque<>();

    /**
     * The exposures that cannot finish closing until this channel unbinds them. The value is empty for the exposure
     * that is being bound.
     */
    private final Map<ExposureState, Optional<Binding>> bound = new LinkedHashMap<>();

    private @Nullable RegionRegistration pendingRange;
    private int pendingRangeAccess;
    private boolean windows;
    private boolean bindingWindow;
    private boolean neededRanges;
    private boolean revocation;

    /** {@code windows} says whether to use memory windows if the device supports them. */
    TargetChannel(RemoteMemory remote, Target target, Control.Offer offer, boolean windows) {
        super(remote, "lending", offer.rail());
        this.target = target;
        this.offer = offer;
        this.windows = windows;
    }

    boolean neededRanges() {
        return neededRanges;
    }

    void answerAt(long timeNs) {
        timer(this::answer).at(timeNs);
    }

    Service.Dropped droppedMessage() {
        return new Service.Dropped(revocation || neededRanges, cause());
    }

    void onBind(long key) throws Violation {
        if (requestedKeys.size() == MAX_BINDS) {
            throw new Violation("it asked for more than " + MAX_BINDS + " keys at once");
        }
        requestedKeys.add(key);
        progress.raiseOnLoop();
    }

    /** Cuts off the peer's access to an exposure, and calls {@link ExposureState#unbound} when that is done. */
    void revoke(ExposureState exposed) {
        Binding binding = bound.getOrDefault(exposed, Optional.empty()).orElse(null);
        if (binding != null && binding.key() == null) {
            unbind(exposed);
        } else if (binding == null || queuePair().local().device().info().software()) {
            revocation |= isOpen();
            fail("memory that was lent through it was taken back");
        } else if (binding.key() instanceof BoundWindow window) {
            invalidations.add(new Invalidation(exposed, window));
            progress.raiseOnLoop();
        } else if (binding.key() instanceof RegionRegistration range && isOpen()) {
            range.close();
            range.whenClosed(() -> {
                if (range.isStuck()) {
                    fail("the device would not release a key");
                } else {
                    unbind(exposed);
                }
            });
        }
    }

    @Override
    public void onSendsDone() {
        progress.raiseOnLoop();
    }

    @Override
    void afterReclaim() {
        List<ExposureState> free = List.copyOf(bound.keySet());
        bound.clear();
        free.forEach(exposed -> exposed.unbound(this));
    }

    private void answer() {
        Optional<ConnectionServices.RailEndpoint> endpoint = remote.connection().railEndpoints().stream()
                .filter(each -> each.rail() == offer.rail())
                .findFirst();
        if (endpoint.isEmpty()) {
            fail("the lender has no such RDMA path");
        } else if (isOpen()) {
            try {
                windows &= Domain.usesWindows(endpoint.get().port().device().info());
                QueuePair opened =
                        open(new TargetQueuePair(endpoint.get().port(), windows, remote.options(), randomPsn(), this));
                long token = remote.connection().random();
                endpoint.get()
                        .setup()
                        .answer(
                                opened,
                                offer,
                                token,
                                cm -> remote.service()
                                        .send(
                                                rail,
                                                new Service.Opened(new Control.Answer(
                                                        offer.rail(), offer.attempt(), token, opened.endpoint(), cm))));
            } catch (FabricException e) {
                fail(e.getMessage());
            }
        }
    }

    private void progress() {
        while (isOpen() && !posted.isEmpty() && posted.size() > queuePair().outstanding()) {
            posted.remove().run();
        }
        invalidateNext();
        bindNext();
    }

    private void invalidateNext() {
        int before = posted.size();
        while (!invalidations.isEmpty() && posted.size() < MAX_POSTED && canSend()) {
            Invalidation next = invalidations.remove();
            next.window().stageInvalidate();
            posted.add(() -> onInvalidated(next));
        }
        if (posted.size() > before) {
            invalidationDeadline.after(INVALIDATION_NS);
            post();
        }
    }

    private void onInvalidated(Invalidation done) {
        if (done.window().hasFreshKeys() && spareWindows.size() < MAX_SPARE_WINDOWS) {
            spareWindows.add(done.window());
        } else {
            done.window().close();
        }
        unbind(done.exposed());
    }

    private void onInvalidationDeadline() {
        if (queuePair().outstanding() > (bindingWindow ? 1 : 0)) {
            fail("the device did not invalidate a key in time");
        }
    }

    /**
     * Tells the peer and the exposure that the key is gone. If the channel is closing, this does nothing, and
     * {@link #afterReclaim} tells the exposure.
     */
    private void unbind(ExposureState exposed) {
        if (isOpen()) {
            bound.remove(exposed);
            remote.service().send(rail, new Service.Unbound(exposed.key.id()));
            exposed.unbound(this);
        }
    }

    /** Binds the requested keys one at a time. The oldest request stays in the queue until it has been answered. */
    private void bindNext() {
        try {
            for (Service.Bound answer;
                    isOpen() && !requestedKeys.isEmpty() && (answer = bind(requestedKeys.element())) != null; ) {
                requestedKeys.remove();
                remote.service().send(rail, answer);
            }
        } catch (FabricException e) {
            fail(e.getMessage());
        }
    }

    /** Takes the next step in binding a key. Returns the answer for the peer, or null while a step is under way. */
    private Service.@Nullable Bound bind(long key) throws FabricException {
        ExposureState exposed = target.find(key);
        if (exposed == null || exposed.key.size() == 0 || !canSend()) {
            return refusal(key);
        }
        Optional<Binding> known = bound.computeIfAbsent(exposed, _ -> {
            exposed.bindOn(this);
            return Optional.empty();
        });
        if (known.isPresent()) {
            return known.get().answer();
        }
        return windows ? bindWindow(exposed) : bindRange(exposed);
    }

    private Service.@Nullable Bound bindWindow(ExposureState exposed) throws FabricException {
        if (bindingWindow) {
            return null;
        }
        Domain domain = queuePair().domain();
        RegionState regionState = exposed.view.regionState();
        boolean suits = exposed.key.size() <= MemoryWindow.MAX_BYTES && regionState.suitsWindows(domain);
        RegionRegistration registration = suits ? regionState.registrationIn(domain, true) : null;
        if (!suits || !regionState.canPin(true)) {
            neededRanges = true;
            fail("it makes way for a queue pair that lends ranges");
        } else if (registration == null) {
            return refuseForNow(exposed);
        } else if (registration.isReady(progress)) {
            BoundWindow window = spareWindows.isEmpty() ? BoundWindow.allocate(queuePair()) : spareWindows.remove();
            long address = registration.address() + exposed.view.offset();
            window.stageBind(registration, address, exposed.view.size(), exposed.flags());
            bindingWindow = true;
            posted.add(() -> {
                bindingWindow = false;
                var _ = recordBinding(exposed, window, exposed.flags(), address, window.remoteKey());
            });
            post();
        }
        return null;
    }

    private Service.@Nullable Bound bindRange(ExposureState exposed) {
        if (pendingRange == null) {
            pendingRangeAccess = accessByDevice(exposed);
            if (pendingRangeAccess == 0) {
                return recordBinding(exposed, null, 0, 0, 0);
            }
            int local = (pendingRangeAccess & AccessFlags.REMOTE_WRITE) != 0 ? AccessFlags.LOCAL_WRITE : 0;
            pendingRange = exposed.view
                    .regionState()
                    .registerRange(queuePair().domain(), exposed.view.segment(), pendingRangeAccess | local);
        }
        RegionRegistration range = pendingRange;
        if (range != null && range.isOpen() && !range.isReady(progress)) {
            return null;
        }
        pendingRange = null;
        if (range != null && range.isOpen()) {
            return recordBinding(
                    exposed,
                    range,
                    pendingRangeAccess,
                    range.address(),
                    range.region().remoteKey());
        }
        // The refusal may have shown that the kernel pins this memory only for reading. If so, retry with less access.
        return accessByDevice(exposed) != pendingRangeAccess ? bindRange(exposed) : refuseForNow(exposed);
    }

    /**
     * Returns the part of an exposure's access flags that the device may serve. The peer uses messages for the rest.
     */
    private int accessByDevice(ExposureState exposed) {
        DeviceInfo device = queuePair().local().device().info();
        RegionState regionState = exposed.view.regionState();
        // Soft-iWARP passes the pages of a READ's response to TCP by reference, and no call withdraws them. The
        // response could then show what the application writes there after the revocation.
        boolean reads = regionState.canPin(false) && !(device.iwarp() && device.software());
        return exposed.flags()
                & ((reads ? AccessFlags.REMOTE_READ : 0) | (regionState.canPin(true) ? AccessFlags.REMOTE_WRITE : 0));
    }

    private Service.Bound recordBinding(
            ExposureState exposed, @Nullable Owner key, int access, long address, int remoteKey) {
        Service.Bound answer = new Service.Bound(exposed.key.id(), access, exposed.key.size(), address, remoteKey);
        bound.put(exposed, Optional.of(new Binding(key, answer)));
        return answer;
    }

    private Service.Bound refuseForNow(ExposureState exposed) {
        bound.remove(exposed);
        exposed.unbound(this);
        return refusal(exposed.key.id());
    }

    private static Service.Bound refusal(long key) {
        return new Service.Bound(key, 0, 0, 0, 0);
    }
}
