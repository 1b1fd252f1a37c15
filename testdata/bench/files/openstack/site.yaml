heat_template_version: "2018-08-31"
parameters:
  name: {type: string}
resources:
  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: lab-image
      flavor: m1.tiny
      networks: [{network: private}]
      user_data_format: RAW
