// Package ulimit runs tests under the resource limits of Linux.
package ulimit
