/** One class for each framework that runs on Netty. Each needs only its own framework. */
@NullMarked
package dev.hawser.frameworks;

import org.jspecify.annotations.NullMarked;
