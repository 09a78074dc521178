module github.com/quarry/quarry/arenagrpc

go 1.26.0

require (
	github.com/quarry/quarry v0.0.0-20261231100859-052596701cda
	github.com/quarry/quarry/arenapb v0.0.0-20261231100859-052596701cda
	google.golang.org/grpc v1.86.0
	google.golang.org/protobuf v1.36.12
)

require (
	golang.org/x/net v0.64.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.44.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20261208174415-ec42e8b014cb // indirect
)

replace (
	github.com/quarry/quarry => ../
	github.com/quarry/quarry/arenapb => ../arenapb
)
