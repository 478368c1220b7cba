package dev.hawser.tests.netty;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.netty.HawserIoHandler;
import org.junit.jupiter.api.Test;

/** The POM runs this with Netty 4.1 in place of the build's. */
class OnNetty41 {
    @Test
    void theTransportIsNotAvailableAndSaysWhy() {
        assertThat(HawserIoHandler.isAvailable()).isFalse();
        assertThat(HawserIoHandler.unavailabilityCause())
                .hasMessageStartingWith("Hawser needs Netty 4.2.0 or later, but netty-transport is 4.1.");
        assertThatThrownBy(() -> HawserIoHandler.newFactory())
                .isInstanceOf(UnsupportedOperationException.class)
                .hasMessageContaining("needs Netty 4.2.0");
    }
}
