package dev.hawser.internal.remote;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Domain;
import dev.hawser.internal.memory.Registration;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.BoundWindow;
import dev.hawser.internal.rdma.Duty;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The queue pair through which the peer's device reaches this end's memory, and the keys that are good on it. A key is
 * bound when the peer first asks: as a window on this queue pair, or as a registration of just that range in this queue
 * pair's own domain.
 *
 * <p>On hardware, closing either is a fence, so a revocation disturbs nothing else. A software device may still be
 * copying then, and a bind may be half done: in those cases the queue pair is destroyed.
 */
final class LendingChannel extends Channel {
    /** The unanswered {@link Service.Bind}s that a peer may have. */
    static final int MAX_BINDS = 64;

    /** A key in the device. {@code stuck} says, once it has closed, whether the device kept it after all. */
    private record Binding(Owner owner, BooleanSupplier stuck, Service.Bound answer) {}

    private final Lender lender;
    private final Control.Offer offer;
    private final Signal progress = signal(this::bindNext);
    private final Queue<Long> wanted = new ArrayDeque<>();

    /** The exposures that wait for this to let go of them. One without a binding is the one that is being bound. */
    private final Map<Exposed, Optional<Binding>> bound = new LinkedHashMap<>();

    private @Nullable Registration ownRange;
    private @Nullable BoundWindow window;
    private boolean revocation;

    LendingChannel(Shared shared, Lender lender, Control.Offer offer) {
        super(shared, "lending", offer.rail());
        this.lender = lender;
        this.offer = offer;
    }

    void answerAt(long timeNs) {
        timer(this::answer).at(timeNs);
    }

    Service.Dropped farewell() {
        return new Service.Dropped(revocation, cause());
    }

    void onBind(long key) throws Violation {
        if (wanted.size() == MAX_BINDS) {
            throw new Violation("it asked for more than " + MAX_BINDS + " keys at once");
        }
        wanted.add(key);
        progress.raiseOnLoop();
    }

    /** Takes an exposure's memory back, and tells the exposure when that is done. */
    void revoke(Exposed exposed) {
        Binding binding = bound.getOrDefault(exposed, Optional.empty()).orElse(null);
        if (binding == null || queuePair().local().device().info().software()) {
            revocation |= isOpen();
            fail("memory that was lent through it was taken back");
        } else if (isOpen()) {
            binding.owner().close();
            binding.owner().whenClosed(() -> {
                if (binding.stuck().getAsBoolean()) {
                    fail("the device would not release a key");
                } else if (isOpen()) {
                    bound.remove(exposed);
                    shared.service().send(new Service.Unbound(exposed.key.id()));
                    exposed.unbound();
                }
            });
        }
    }

    @Override
    void onCompleted() {
        progress.raiseOnLoop();
    }

    @Override
    void onFenced() {
        List<Exposed> free = List.copyOf(bound.keySet());
        bound.clear();
        free.forEach(Exposed::unbound);
    }

    private void answer() {
        Optional<Conduit.Berth> berth = shared.conduit().berths().stream()
                .filter(each -> each.rail() == offer.rail())
                .findFirst();
        if (berth.isEmpty()) {
            fail("the lender has no such RDMA path");
        } else if (isOpen()) {
            try {
                QueuePair opened = open(berth.get(), Duty.LENDING);
                long token = shared.conduit().random();
                berth.get()
                        .setup()
                        .answer(
                                opened,
                                offer,
                                token,
                                cm -> shared.service()
                                        .send(new Service.Opened(new Control.Answer(
                                                offer.rail(), offer.attempt(), token, opened.endpoint(), cm))));
            } catch (FabricException e) {
                fail(e.getMessage());
            }
        }
    }

    /** Keys are bound one at a time, and the oldest wanted one stays in the queue until it is answered. */
    private void bindNext() {
        try {
            for (Service.Bound answer; isOpen() && !wanted.isEmpty() && (answer = bind(wanted.element())) != null; ) {
                wanted.remove();
                shared.service().send(answer);
            }
        } catch (FabricException e) {
            fail(e.getMessage());
        }
    }

    /** Takes the next step for a key. Returns the answer, or null while a step is under way. */
    private Service.@Nullable Bound bind(long key) throws FabricException {
        Exposed exposed = lender.find(key);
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
        Domain domain = queuePair().domain();
        Registration in =
                domain.hasWindows() ? exposed.view.area().registrationIn(domain) : registerRange(exposed, domain);
        if (in == null || !in.isOpen()) {
            ownRange = null;
            bound.remove(exposed);
            exposed.unbound();
            return refusal(key);
        }
        if (!in.isReady(progress)) {
            return null;
        }
        return domain.hasWindows()
                ? bindWindow(exposed, in)
                : keep(exposed, in, in::isStuck, in.address(), in.region().remoteKey());
    }

    private @Nullable Registration registerRange(Exposed exposed, Domain domain) {
        if (ownRange == null) {
            int flags = exposed.flags();
            ownRange = domain.register(
                    exposed.view.segment(),
                    flags | ((flags & AccessFlags.REMOTE_WRITE) != 0 ? AccessFlags.LOCAL_WRITE : 0));
        }
        return ownRange;
    }

    private Service.@Nullable Bound bindWindow(Exposed exposed, Registration in) throws FabricException {
        long address = in.address() + exposed.view.offset();
        if (window == null) {
            window = BoundWindow.bind(queuePair(), in, address, exposed.view.size(), exposed.flags());
            post();
        }
        BoundWindow posted = window;
        return queuePair().outstanding() > 0 || !isOpen()
                ? null
                : keep(exposed, posted, posted::isStuck, address, posted.remoteKey());
    }

    private Service.Bound keep(Exposed exposed, Owner owner, BooleanSupplier stuck, long address, int remoteKey) {
        Service.Bound answer =
                new Service.Bound(exposed.key.id(), exposed.flags(), exposed.key.size(), address, remoteKey);
        bound.put(exposed, Optional.of(new Binding(owner, stuck, answer)));
        ownRange = null;
        window = null;
        return answer;
    }

    private static Service.Bound refusal(long key) {
        return new Service.Bound(key, 0, 0, 0, 0);
    }
}
