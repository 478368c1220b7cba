package dev.hawser.etcd;

import io.etcd.jetcd.api.WatchResponse;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** Has etcd compact between a client's listing and its first watch, and notes whether etcd then cancels that watch. */
final class Compactor implements ClientInterceptor {
    private final FutureTask<Boolean> compaction;
    private volatile long compactedAt;

    Compactor(Callable<Boolean> compaction) {
        this.compaction = new FutureTask<>(compaction);
    }

    /** Returns the revision that etcd gave as its reason to cancel a watch, or 0. */
    long compactedAt() {
        return compactedAt;
    }

    @Override
    public <Q, A> ClientCall<Q, A> interceptCall(MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
        if (method.getFullMethodName().endsWith("/Watch")) {
            compaction.run();
        }
        return new SimpleForwardingClientCall<>(next.newCall(method, options)) {
            @Override
            public void start(ClientCall.Listener<A> listener, Metadata headers) {
                super.start(noting(listener), headers);
            }
        };
    }

    private <A> ClientCall.Listener<A> noting(ClientCall.Listener<A> listener) {
        return new SimpleForwardingClientCallListener<>(listener) {
            @Override
            public void onMessage(A message) {
                if (message instanceof WatchResponse response && response.getCanceled()) {
                    compactedAt = response.getCompactRevision();
                }
                super.onMessage(message);
            }
        };
    }
}
