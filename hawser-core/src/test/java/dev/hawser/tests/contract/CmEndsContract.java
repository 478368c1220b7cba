package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OneSided;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;

/** Lets a test connect its two ends through RDMA-CM, step by step. The sender dials. */
public abstract class CmEndsContract extends VerbsContract {
    static final long TOKEN = 0x8877_6655_4433_2211L;

    final List<CmId> ids = new ArrayList<>();
    CmChannel near;
    CmChannel far;
    CmId listener;
    boolean iwarp;
    OneSided dialling = OneSided.NONE;
    OneSided accepting = OneSided.NONE;

    interface Blocking {
        void run() throws FabricException;
    }

    final void listenThroughCm() throws FabricException {
        iwarp = sender.context.info().iwarp();
        near = own(client.verbs().openCmChannel());
        far = own(server.verbs().openCmChannel());
        listener = listenOn(0);
        sender.pair.modify(sender.init());
        receiver.pair.modify(receiver.init());
    }

    @AfterEach
    final void closeIds() throws FabricException {
        for (CmId id : ids.reversed()) {
            offloaded(id::close);
        }
    }

    final CmId listenOn(int port) throws FabricException {
        ids.add(far.listen(new InetSocketAddress(bed.server().address(), port), 16, 0));
        return ids.getLast();
    }

    final CmId dial(int port) throws FabricException {
        CmId id = near.createId(0);
        ids.add(id);
        id.resolveAddress(
                bed.client().address(), new InetSocketAddress(bed.server().address(), port), 10_000);
        assertThat(next(near, CmEvent.Kind.ADDR_RESOLVED).id()).isSameAs(id);
        id.resolveRoute(10_000);
        next(near, CmEvent.Kind.ROUTE_RESOLVED);
        offloaded(() -> id.connect(sender.pair.number(), CmEvent.dataOf(TOKEN), dialling));
        return id;
    }

    final void complete(CmId dialer, CmId request) throws FabricException {
        request.ready(receiver.pair, tuning(accepting));
        request.accept(receiver.pair.number(), new byte[0], accepting);
        next(near, iwarp ? CmEvent.Kind.ESTABLISHED : CmEvent.Kind.CONNECT_RESPONSE);
        if (!iwarp) {
            dialer.ready(sender.pair, tuning(dialling));
            dialer.establish();
        }
        assertThat(next(far, CmEvent.Kind.ESTABLISHED).id()).isSameAs(request);
    }

    final CmEvent next(CmChannel channel, CmEvent.Kind expected) throws FabricException {
        CmEvent event = next(channel);
        assertThat(event.kind()).as("%s", event).isEqualTo(expected);
        return event;
    }

    final CmEvent next(CmChannel channel) throws FabricException {
        CmEvent[] event = {null};
        await("an event of RDMA-CM", () -> (event[0] = channel.nextEvent()) != null);
        if (event[0].listener() != null) {
            ids.add(event[0].id());
        }
        return event[0];
    }

    private static CmTuning tuning(OneSided oneSided) {
        return new CmTuning(0, 0, 64, 1024, 12, 17, 6, 0, oneSided);
    }

    final void offloaded(Blocking call) throws FabricException {
        CompletableFuture<FabricException> done = new CompletableFuture<>();
        client.offload(() -> {
            try {
                call.run();
                done.complete(null);
            } catch (FabricException e) {
                done.complete(e);
            }
        });
        await("a call that may block", done::isDone);
        if (done.resultNow() != null) {
            throw done.resultNow();
        }
    }
}
